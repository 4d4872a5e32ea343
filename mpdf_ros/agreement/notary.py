"""Signing records and checking them. Nothing from the network is believed until it passed here."""

import hashlib
from collections.abc import Iterable, Mapping
from itertools import pairwise

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from nacl.exceptions import BadSignatureError
from nacl.signing import VerifyKey

from mpdf_ros.agreement import messages as wire
from mpdf_ros.agreement.messages import Packet, Question, Refused, Statement, Value
from mpdf_ros.agreement.roster import Roster
from mpdf_ros.agreement.scores import SCALE, trimmed_mean
from mpdf_ros.config.team import is_key

CONTEXT = b"mpdf_ros team 1\0"
SIGNATURE_BYTES = 64
DIGEST_BYTES = 32
NO_INSTANCE = bytes(DIGEST_BYTES)


def public_bytes(key: Ed25519PrivateKey) -> bytes:
    return key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw)


def _signed_bytes(roster: Roster, instance: bytes, body: bytes) -> bytes:
    """Team, question and instance, then the body: phase, member, round and payload."""
    return CONTEXT + roster.id + instance + body


def _as_question(roster: Roster, opening: Statement) -> Question:
    expiry_ns, opened_ns, lifetime_ns = wire.OPENING.unpack_from(opening.payload)
    try:
        key = opening.payload[wire.OPENING.size :].decode()
    except UnicodeDecodeError:
        key = ""
    if not is_key(key):
        raise Refused("invalid", "its key is not a short line of text")
    if expiry_ns > wire.MAX_EXPIRY_NS:
        raise Refused("far_future", "its expiry is past the year 2116")
    instance = hashlib.sha256(roster.id + opening.record[:-SIGNATURE_BYTES]).digest()
    return Question(
        key, opening.member, expiry_ns, opened_ns, lifetime_ns, instance, opening.record
    )


def make_value(roster: Roster, reports: Iterable[Statement]) -> Value:
    ordered = tuple(sorted(reports, key=lambda report: report.member))
    opinions = [report.opinion for report in ordered if report.payload]
    confirmed = len(opinions) >= roster.enough_opinions
    scores = trimmed_mean(opinions, roster.faulty) if confirmed else ()
    record = wire.frame(bytes([wire.VALUE]) + b"".join(report.record for report in ordered))
    return Value(ordered, scores, hashlib.sha256(record).digest(), record)


class Signer:
    """One member's private key."""

    def __init__(self, roster: Roster, key: Ed25519PrivateKey) -> None:
        self.member = roster.public_keys.index(public_bytes(key))
        self._roster = roster
        self._key = key

    def question(self, key: str, expiry_ns: int, opened_ns: int, lifetime_ns: int) -> Question:
        payload = wire.OPENING.pack(expiry_ns, opened_ns, lifetime_ns) + key.encode()
        return _as_question(self._roster, self.sign(NO_INSTANCE, wire.QUESTION, 0, payload))

    def sign(self, instance: bytes, phase: int, round: int, payload: bytes) -> Statement:
        body = wire.SLOT.pack(phase, self.member, round) + payload
        signature = self._key.sign(_signed_bytes(self._roster, instance, body))
        return Statement(phase, self.member, round, payload, wire.frame(body + signature))


class Notary:
    """Reads records with the roster's public keys. Each method raises `Refused` for a bad one."""

    def __init__(self, roster: Roster) -> None:
        self.roster = roster
        # Checking signatures is most of a member's work, and libsodium takes half OpenSSL's time.
        self._keys = [VerifyKey(key) for key in roster.public_keys]

    def packet(self, data: bytes) -> Packet:
        return wire.unpack(self.roster, data)

    def question(self, record: bytes) -> Question:
        opening = self._read(NO_INSTANCE, record)
        if opening.phase != wire.QUESTION or len(opening.payload) < wire.OPENING.size:
            raise Refused("invalid", "it does not start with a question")
        return _as_question(self.roster, opening)

    def statement(self, question: Question, record: bytes) -> Statement:
        statement = self._read(question.instance, record)
        if not self._is_allowed(question, statement):
            name = self.roster.members[statement.member]
            raise Refused("invalid", f"{name} signed something that the protocol does not allow")
        return statement

    def value(self, question: Question, record: bytes, known: Mapping[bytes, Statement]) -> Value:
        """`known` has statements already checked, by their records."""
        records = wire.split(record, wire.LENGTH.size + 1, self.roster.size)
        reports = [known.get(part) or self.statement(question, part) for part in records]
        if (
            len(reports) < self.roster.enough_reports
            or any(report.phase != wire.REPORT for report in reports)
            or any(first.member >= second.member for first, second in pairwise(reports))
        ):
            raise Refused("invalid", f"a value needs {self.roster.enough_reports} members' reports")
        return make_value(self.roster, reports)

    def is_genuine(self, member: int, signature: bytes, signed: bytes) -> bool:
        try:
            self._keys[member].verify(signed, signature)
        except BadSignatureError:
            return False
        return True

    def _read(self, instance: bytes, record: bytes) -> Statement:
        body, signature = record[wire.LENGTH.size : -SIGNATURE_BYTES], record[-SIGNATURE_BYTES:]
        if len(body) < wire.SLOT.size:
            raise Refused("malformed", "it is cut short or damaged")
        phase, member, round = wire.SLOT.unpack_from(body)
        if member >= self.roster.size:
            raise Refused("forged", "its signer is not on the roster")
        if not self.is_genuine(member, signature, _signed_bytes(self.roster, instance, body)):
            raise Refused("forged", f"the signature of {self.roster.members[member]} is wrong")
        return Statement(phase, member, round, body[wire.SLOT.size :], record)

    def _is_allowed(self, question: Question, statement: Statement) -> bool:
        size = len(statement.payload)
        if statement.phase == wire.REPORT:
            whole = size == 4 * len(self.roster.labels) and sum(statement.opinion) == SCALE
            return statement.round == 0 and (whole or size == 0)
        if statement.phase == wire.PROPOSAL:
            proposer = question.proposer(statement.round, self.roster)
            return size == DIGEST_BYTES and statement.member == proposer
        return statement.phase in (wire.PREVOTE, wire.PRECOMMIT) and size in (0, DIGEST_BYTES)
