"""The key of the stored secrets, and their encryption."""

import hashlib
import hmac
import logging
import os
import secrets
import tempfile
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from agent_reach.core.errors import ConfigError
from agent_reach.core.files import dot_env_of, environment_of
from agent_reach.store.audit_key import AuditKey, Secret

log = logging.getLogger("agent_reach")
KEY_VARIABLE = "REACH_SECRET_KEY"
_SALT = 16
_NONCE = 12
#: Of 32 random bytes in Base64.
_GENERATED_LENGTH = 43


class Cipher:
    """Encrypts and decrypts stored secrets with AES-256-GCM.

    A sealed value is salt, nonce and ciphertext, and opens only under the name that it was sealed with.
    """

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        """The variable wins over the key file. With neither, `create` makes the file."""
        path = _key_path(folder)
        given = _key_in_variable(folder)
        self._source = KEY_VARIABLE if given else str(path)
        self._key = given or _key_file(path, create)

    def seal(self, name: str, value: str, like: bytes | None = None) -> bytes:
        """Encrypts a value. It reuses the salt of the sealed value `like`, so start-up derives the key only once."""
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        salt = like[:_SALT] if like else os.urandom(_SALT)
        nonce = os.urandom(_NONCE)
        return salt + nonce + AESGCM(_stretch(self._key, salt)).encrypt(nonce, value.encode(), name.encode())

    def key_for(self, purpose: str) -> bytes:
        """A key derived for another purpose. It is the same on every node that has this master key."""
        return _stretch(self._key, purpose.encode())

    def open(self, name: str, sealed: bytes) -> str:
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        salt = sealed[:_SALT]
        nonce = sealed[_SALT : _SALT + _NONCE]
        text = sealed[_SALT + _NONCE :]
        try:
            return AESGCM(_stretch(self._key, salt)).decrypt(nonce, text, name.encode()).decode()
        except (InvalidTag, ValueError):
            raise ConfigError(
                f"the key in {self._source} does not open the secret {name}; use the key that it was set with"
            ) from None


def audit_key_of(folder: Path) -> AuditKey:
    """The key of the audit chain. Seals are checked against the key file too, while the variable is in force."""

    def load(create: bool) -> list[Secret]:
        given = _key_in_variable(folder)
        keys = [Secret(given, is_shared=True)] if given else []
        try:
            keys.append(Secret(_key_file(_key_path(folder), create and not given), is_shared=False))
        except ConfigError as error:
            if create and not given:
                log.warning("the audit chain has no key, so it can be forged; set %s (%s)", KEY_VARIABLE, error)
        return [Secret(_audit_key_from(key), is_shared) for key, is_shared in keys]

    return AuditKey(load)


def keys_in_variables(folder: Path) -> list[str]:
    """For masking: the key in the environment and the one in `.env`, whichever is in force."""
    given = (variables.get(KEY_VARIABLE, "") for variables in (os.environ, dot_env_of(folder)))
    return [os.fsencode(each).decode(errors="replace").strip() for each in given]


def key_in_file(folder: Path) -> str:
    """For masking, whether or not it is in force. Empty if there is none to read."""
    try:
        return _key_path(folder).read_bytes().decode(errors="replace").strip()
    except OSError:
        return ""


def _audit_key_from(key: bytes) -> bytes:
    """A key as long as a generated one is not stretched, which would slow every command that changes something."""
    purpose = b"the audit chain"
    return hmac.digest(key, purpose, "sha256") if len(key) >= _GENERATED_LENGTH else _stretch(key, purpose)


def _key_in_variable(folder: Path) -> bytes:
    return os.fsencode(environment_of(folder).get(KEY_VARIABLE, "")).strip()


def _key_path(folder: Path) -> Path:
    return folder / ".reach" / "secret.key"


@lru_cache(maxsize=8)
def _stretch(key: bytes, salt: bytes) -> bytes:
    """Derives a key with scrypt, since the master key may be a phrase that a person chose."""
    return hashlib.scrypt(key, salt=salt, n=1 << 15, r=8, p=1, maxmem=64 << 20, dklen=32)


def _key_file(path: Path, create: bool) -> bytes:
    try:
        if create and not path.exists():
            _create(path)
        if not path.exists():
            raise ConfigError(f"the stored secrets need their key: set {KEY_VARIABLE}, or restore {path}")
        if os.name == "posix" and path.stat().st_mode & 0o077:
            raise ConfigError(f"{path} is open to other users; give it mode 600")
        return path.read_bytes().strip()
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from None


def _create(path: Path) -> None:
    """Writes a new key file atomically, and syncs it before it is used. Of two racing processes, the first wins."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft, suppress(FileExistsError):
        print(secrets.token_urlsafe(32), file=draft, flush=True)
        os.fsync(draft.fileno())
        os.link(draft.name, path)
