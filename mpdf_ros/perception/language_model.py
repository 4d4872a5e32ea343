"""A look that puts an image and a question to a vision-language model."""

import base64
import io
from collections.abc import Sequence
from typing import Any

from mpdf_ros.config.inputs import InputConfig
from mpdf_ros.config.perception import LanguageModelConfig
from mpdf_ros.perception.answers import Answers
from mpdf_ros.perception.endpoint import Endpoint
from mpdf_ros.perception.images import decode

RIVALS = 20
"""The most `top_logprobs` that Ollama allows, and vLLM by default."""
JPEG_QUALITY = 90


class LanguageModel:
    """Making one asks nothing of the server, which may start later."""

    def __init__(
        self, settings: LanguageModelConfig, section: InputConfig, labels: Sequence[str]
    ) -> None:
        self.settings = settings
        self.endpoint, self._answers = Endpoint(settings), Answers(section, labels)
        self._has_scores = settings.token_scores
        self._said = self._basis = ""

    def at(self, image: Any) -> dict[str, float]:
        """The probability of each label. Raises `BadMessage`."""
        completion = self.endpoint.complete(self.request(image))
        self._said, self._basis = self.endpoint.quote(completion.text), ""
        answer = self._answers.read(completion)
        self._basis, self._has_scores = answer.basis, answer.basis == "token scores"
        return dict(answer.probabilities)

    def interrupt(self) -> None:
        self.endpoint.hang_up()

    def figures(self) -> dict[str, str]:
        """Of its last answer."""
        return {"said": self._said, "confidence": self._basis}

    def request(self, image: Any) -> dict[str, Any]:
        """The body of a chat completion, with only what llama.cpp, Ollama and vLLM all take."""
        settings = self.settings
        content = [
            {"type": "image_url", "image_url": {"url": _data_uri(image, settings.max_side)}},
            {"type": "text", "text": self._prompt()},
        ]
        return {
            "model": settings.model,
            "messages": [{"role": "user", "content": content}],
            "temperature": 0,
            "max_tokens": settings.max_tokens,
            "stream": False,
            **({"logprobs": True, "top_logprobs": RIVALS} if settings.token_scores else {}),
        }

    def _prompt(self) -> str:
        """Asking for a confidence costs tokens, and distracts a small model, so scores go first."""
        *first, last = self._answers.offered
        words = f"{', '.join(first)} or {last}" if first else last
        sure = "" if self._has_scores else ", then how sure you are, in percent"
        return f"{self.settings.question.strip()} Answer only {words}{sure}."


def _data_uri(image: Any, side: int) -> str:
    picture = decode(image)
    picture.thumbnail((side, side))
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
