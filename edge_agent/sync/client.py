"""The one HTTP client that talks to a fleet server."""

import os
import re
import socket
import ssl
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from edge_agent.config.sync import SyncConfig, is_loopback
from edge_agent.errors import UserError

if TYPE_CHECKING:
    import httpx

TOKEN_VARIABLE = "EDGE_AGENT_TOKEN"
CONNECT_TIMEOUT_S = 10
TIMEOUT_S = 60
KEEP_ALIVE_S = 290  # longer than the usual interval, since a TLS handshake outweighs minutes of driving
UNACKNOWLEDGED_MS = 20_000  # a mobile network may forget a kept connection without a word to either end
CIPHERS = "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20"  # for TLS 1.2; a short list keeps the handshake short
PAD_GREETING = 0x10  # OpenSSL's SSL_OP_TLSEXT_PADDING, which fills a handshake's first message up to 512 bytes
# What a mobile operator counts besides the bodies: HTTP headers and TCP/IP packets, and setting up TLS.
REQUEST_OVERHEAD_BYTES = 700
HANDSHAKE_BYTES = 5000
PACKET_OVERHEAD = 1.07


class ServerError(UserError):
    """A request failed. `status` is None if no answer came."""

    def __init__(self, message: str, status: int | None = None, code: str = "", retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.code, self.retry_after = status, code, retry_after

    @property
    def temporary(self) -> bool:
        return self.status is None or self.status >= 500 or self.status in (408, 429) or self.code == "damaged"


class Client:
    def __init__(self, config: SyncConfig, anonymous: bool = False, trust: ssl.SSLContext | None = None) -> None:
        """A device that enrols has no token yet, and gets its `trust` from the code."""
        import httpx

        self.server = config.server
        self.bytes_used = 0  # an estimate of what the link carried
        self._http = httpx.Client(
            base_url=config.server,
            headers={} if anonymous else {"Authorization": f"Bearer {_read_token(config)}"},
            verify=trust or _tls_context(config),
            trust_env=not is_loopback(urlsplit(config.server).hostname or ""),  # a proxy would see plain HTTP's token
            follow_redirects=False,
            timeout=httpx.Timeout(TIMEOUT_S, connect=CONNECT_TIMEOUT_S),
            limits=httpx.Limits(keepalive_expiry=KEEP_ALIVE_S),
        )
        for needless in ("Accept", "Connection", "User-Agent"):
            del self._http.headers[needless]

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()

    def request(
        self,
        method: str,
        path: str,
        *,
        json: Any = None,
        params: dict[str, Any] | None = None,
        content: bytes | None = None,
        headers: dict[str, str] | None = None,
        compressed: bool = False,
    ) -> "httpx.Response":
        """An answer that is `compressed` already is not worth the header that offers gzip."""
        import httpx

        def follow(event: str, info: dict[str, Any]) -> None:
            if event == "connection.connect_tcp.complete" and hasattr(socket, "TCP_USER_TIMEOUT"):
                connection = info["return_value"].get_extra_info("socket")
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNACKNOWLEDGED_MS)
            elif event == "connection.start_tls.started":
                self.bytes_used += HANDSHAKE_BYTES
            elif event == "http11.send_request_headers.started":
                self.bytes_used += cost_of(content or b"")

        try:
            request = self._http.build_request(
                method, path, json=json, params=params, content=content, headers=headers, extensions={"trace": follow}
            )
            if compressed:
                del request.headers["Accept-Encoding"]
            response = self._http.send(request)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ServerError(f"{self.server}: {_cause_of(error)}") from error
        self.bytes_used += round(response.num_bytes_downloaded * PACKET_OVERHEAD)
        if not response.is_success:
            raise self._refusal(response)
        return response

    def json(self, method: str, path: str, body: Any = None) -> Any:
        try:
            return self.request(method, path, json=body).json()
        except ValueError as error:
            raise ServerError(f"{self.server}: this is not a fleet server's answer; check the address") from error

    def _refusal(self, response: "httpx.Response") -> ServerError:
        try:
            problem = response.json()
            detail, code = str(problem["detail"]), str(problem.get("code", ""))
        except (ValueError, KeyError, TypeError):
            detail, code = f"HTTP {response.status_code} {response.reason_phrase}", ""
            if response.is_redirect or response.status_code in (404, 405):
                detail += "; check that this is the fleet server's own address"
        wait = re.fullmatch(r"[0-9]{1,5}", response.headers.get("Retry-After", ""))
        return ServerError(f"{self.server}: {detail[:1000]}", response.status_code, code, int(wait[0]) if wait else 0)


def cost_of(body: bytes) -> int:
    return round(len(body) * PACKET_OVERHEAD) + REQUEST_OVERHEAD_BYTES


def check_server(config: SyncConfig) -> None:
    """Raises UserError, with the cause and its fix, unless the server takes uploads with this token."""
    with Client(config) as client:
        identity = client.json("GET", "/api/v1/identity")
    if not isinstance(identity, dict) or identity.get("role") != "vehicle":
        raise UserError(f"{config.server}: this token cannot upload; make one with `edge-agent fleet token --vehicle`")


def _read_token(config: SyncConfig) -> str:
    place = config.token_file or TOKEN_VARIABLE
    try:
        text = config.token_file.read_text("utf-8-sig", "replace") if config.token_file else os.getenv(TOKEN_VARIABLE)
    except OSError as error:
        fix = "check token_file under [sync]; `edge-agent enroll` or `fleet token` makes a token"
        raise UserError(f"{place}: {error.strerror}; {fix}") from error
    if text is None:
        raise UserError(
            f"no token: set {TOKEN_VARIABLE}, or token_file under [sync]; `edge-agent fleet token` makes one"
        )
    if not re.fullmatch(r"[!-~]{1,200}", text.strip()):
        raise UserError(f"{place}: must hold the token alone, as `edge-agent fleet token` prints it")
    return text.strip()


def _tls_context(config: SyncConfig) -> ssl.SSLContext:
    import httpx

    if config.server.startswith("http:"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # never used, so it is not worth loading certificates
    try:
        context = ssl.create_default_context(cafile=config.ca_file) if config.ca_file else httpx.create_ssl_context()
    except ssl.SSLError as error:
        raise UserError(f"{config.ca_file}: not a PEM certificate") from error
    except OSError as error:
        raise UserError(f"{config.ca_file}: {error.strerror}") from error
    context.set_ciphers(CIPHERS)
    context.options &= ~PAD_GREETING
    return context


def _cause_of(error: Exception) -> str:
    text = str(error) or type(error).__name__
    if "CERTIFICATE_VERIFY_FAILED" in text:
        return f"its certificate is not trusted ({text}); check this machine's date, and give the CA as ca_file or --ca"
    return f"no answer ({text}); check the address, the network, and that the server runs"
