"""A private authority and a client certificate, read once."""

import ssl
from pathlib import Path

from agent_reach.core.errors import ConfigError
from agent_reach.credentials.settings import Tls


def load_tls(tls: Tls, folder: Path) -> ssl.SSLContext:
    """A new SSL context. Connections are pooled by their context, so two identities never share a connection."""
    ca, cert, key = (_file(name, getattr(tls, name), folder) for name in ("ca", "cert", "key"))
    try:
        context = ssl.create_default_context(cafile=ca)
    except OSError:
        raise ConfigError(f"tls.ca: {tls.ca} holds no certificate in PEM form") from None
    if cert:
        try:
            context.load_cert_chain(cert, key, tls.password)  # never None, or OpenSSL asks at the terminal
        except (OSError, ValueError) as error:
            if getattr(error, "reason", None) == "KEY_VALUES_MISMATCH":
                raise ConfigError(f"tls.key: is not the key of {tls.cert}") from None
            raise ConfigError(
                "tls.cert: needs a certificate and its key in PEM form, and password if the key is encrypted"
            ) from None
    return context


def _file(key: str, name: str | None, folder: Path) -> Path | None:
    if not name:
        return None
    if "\n" in name or "-----BEGIN" in name:  # the message below would quote it
        raise ConfigError(f"tls.{key}: must be the path of a file, not its content")
    path = folder / Path(name).expanduser()
    try:
        path.open("rb").close()
    except OSError as error:
        raise ConfigError(f"tls.{key}: {path} cannot be read: {error.strerror}") from None
    return path
