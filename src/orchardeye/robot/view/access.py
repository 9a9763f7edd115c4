"""Where the view listens, and who may look."""

import ipaddress
import secrets
import socket
from urllib.parse import quote, urlsplit

from orchardeye.core.errors import OrchardeyeError

DEFAULT_PORT = 8750
SHORTEST_TOKEN = 12


class Access:
    """Loopback is open to this computer. Any other address gets a token if it is given none."""

    def __init__(self, address: str, token: str | None):
        try:
            parts = urlsplit(f"//:{address}" if address.isdecimal() else f"//{address}")
            self.host = parts.hostname or "127.0.0.1"
            self.port = DEFAULT_PORT if parts.port is None else parts.port
            if parts.path:
                raise ValueError(parts.path)
        except ValueError as error:
            raise OrchardeyeError(f"{address}: not an address such as 0.0.0.0:8750") from error
        if token and len(token) < SHORTEST_TOKEN:
            raise OrchardeyeError(f"the view's token needs at least {SHORTEST_TOKEN} characters")
        self.token = token or (None if _is_loopback(self.host) else secrets.token_urlsafe(12))

    def listen(self) -> socket.socket:
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            raise OrchardeyeError(
                f"cannot serve the view at {self.host}:{self.port}: {error.strerror}"
            ) from error
        self.port = listener.getsockname()[1]
        return listener

    @property
    def url(self) -> str:
        host = f"{socket.gethostname()}.local" if self.host in ("0.0.0.0", "::") else self.host
        query = f"?token={quote(self.token, safe='')}" if self.token else ""
        return f"http://{f'[{host}]' if ':' in host else host}:{self.port}/{query}"

    def admits(self, host_header: str, token: str) -> bool:
        if self.token:
            return secrets.compare_digest(token.encode(), self.token.encode())
        # Another site's page could otherwise reach loopback, by pointing its own name at it.
        try:
            return _is_loopback(urlsplit(f"//{host_header}").hostname or "")
        except ValueError:
            return False


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
