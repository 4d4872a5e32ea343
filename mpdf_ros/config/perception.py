"""The models that an `agent` node runs, and where they run."""

import re
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field, field_validator, model_validator

from mpdf_ros.config.robot import Subscribed
from mpdf_ros.config.section import Label, Section

Provider = Literal["auto", "tensorrt", "cuda", "cpu"]
Side = Annotated[int, Field(ge=1, le=8192)]


class ExecutionConfig(Section):
    """Where an ONNX model runs."""

    provider: Provider = "cpu"
    """`tensorrt`, `cuda` or `cpu`: it is an error if the model cannot run there. `auto` takes the
    first of these that works."""
    fp16: bool = False
    """Let TensorRT compute in half precision, which is faster and changes the scores a little."""
    threads: int = Field(default=1, ge=1, le=256)
    """How many CPU threads one run may use."""
    cache: str = "~/.cache/mpdf_ros"
    """The folder that keeps TensorRT's engines."""


class ClassifierConfig(ExecutionConfig):
    """An ONNX image classifier. The defaults suit models trained on ImageNet."""

    model: str = Field(min_length=1)
    """The ONNX file: one image in, and a score for each class out."""
    provider: Provider = "auto"
    """`tensorrt`, `cuda` or `cpu`: it is an error if the model cannot run there. `auto` takes the
    first of these that works."""
    size: Annotated[tuple[Side, ...], Field(min_length=2, max_length=2)] | None = None
    """`[width, height]` of the model's input. Needed only if the model leaves it open."""
    fit: Literal["stretch", "crop"] = "stretch"
    """Stretch the whole image to that size, or keep its proportions and crop its middle."""
    channels: Literal["rgb", "bgr"] = "rgb"
    """The order of colours that the model expects."""
    mean: tuple[float, ...] | None = None
    """Subtracted from each channel, on a scale of 0 to 1. Unset: ImageNet's for a model that takes
    three channels of floats, and otherwise 0."""
    std: tuple[Annotated[float, Field(gt=0)], ...] | None = None
    """Each channel is then divided by this. Unset: ImageNet's for a model that takes three channels
    of floats, and otherwise 1."""
    output: Literal["logit", "probability"] = "logit"
    """The scale of the model's scores."""
    classes_file: str = ""
    """A text file with the name of each class on a line, in order, in place of `classes`."""


class LanguageModelConfig(Section):
    """A vision-language model behind an OpenAI-compatible server."""

    endpoint: str
    """The server's address, such as `http://127.0.0.1:8080/v1`."""
    model: Label
    """The model's name on that server."""
    question: str = Field(min_length=1, max_length=10_000)
    """What to ask about the image, in plain words. The agent adds the possible answers."""
    api_key_env: str = ""
    """The name of the environment variable that holds the key. Empty means that none is sent."""
    timeout_ms: float = Field(10_000, ge=1, le=600_000)
    """Longest time for one answer, after which the agent hangs up."""
    max_side: Side = 512
    """A larger image is shrunk to this many pixels on its longer side."""
    max_tokens: int = Field(16, ge=1, le=2048)
    """Most tokens in an answer, with any thinking before it."""
    token_scores: bool = True
    """Ask for the scores of tokens. Set it to false for a server that refuses such a request."""

    @field_validator("endpoint")
    @classmethod
    def _is_an_address(cls, given: str) -> str:
        """No message here repeats the value, which may hold a key."""
        if set(given) & set("@?#"):
            raise ValueError("it may have no password, query or '#'; for a key, set 'api_key_env'")
        try:
            url = urlsplit(given)
            is_whole = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            is_whole = False
        if not (is_whole and re.fullmatch("[!-~]+", given)):
            raise ValueError("expected an address like http://127.0.0.1:8080/v1")
        return given

    @field_validator("api_key_env", mode="before")
    @classmethod
    def _is_no_key(cls, given: object) -> object:
        if not (isinstance(given, str) and re.fullmatch("([A-Z_][A-Z0-9_]*)?", given)):
            raise ValueError("expected the name of an environment variable in capitals, not a key")
        return given


class PerceptionConfig(Subscribed):
    """Lets the source's agent make opinions or refinements itself, from a camera's images."""

    image_topic: str = Field(min_length=1)
    """The `sensor_msgs/Image` or `CompressedImage` topic."""
    stamp: Literal["header", "receive"] = "header"
    """Whether an opinion carries the image's `header.stamp` or the time that the agent got it."""
    small: ClassifierConfig | None = None
    """Runs on every image. Unset, the agent only refines."""
    large: ClassifierConfig | None = None
    """Runs on the same image, only when the agent refines."""
    language_model: LanguageModelConfig | None = None
    """Is asked about the image when the agent refines, in place of `large`."""
    frames: int = Field(16, ge=1, le=1000)
    """How many recent images are kept for refining."""
    tolerance_ms: float = Field(100, ge=0, le=10_000)
    """Without `small`: how far an image's stamp may be from the instant in question, and how long
    to wait for an image that has not yet come."""

    @model_validator(mode="after")
    def _models_agree(self) -> "PerceptionConfig":
        if not (self.small or self.large or self.language_model):
            raise ValueError("give it a model: 'small', 'large' or 'language_model'")
        if self.large and self.language_model:
            raise ValueError(
                "a source has one refiner; give 'large' or 'language_model' a source of its own"
            )
        if self.small and "tolerance_ms" in self.model_fields_set:
            raise ValueError("'tolerance_ms' has no effect with 'small', whose image is refined")
        return self
