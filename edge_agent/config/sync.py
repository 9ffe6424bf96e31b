"""The [sync] section."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from edge_agent.config.toml import RelativePath, Section


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class SyncConfig(Section):
    server: str
    token_file: RelativePath | None = None  # otherwise EDGE_AGENT_TOKEN
    ca_file: RelativePath | None = None  # otherwise the public authorities
    interval: float = Field(240, ge=0.1, le=86_400)  # s
    monthly_budget_mb: float | None = Field(None, gt=0, le=1e9)

    @field_validator("server")
    @classmethod
    def _safe_for_a_token(cls, server: str) -> str:
        url = urlsplit(server.strip())
        if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or url.query or url.fragment:
            raise ValueError("must be an address like https://fleet.example.org")
        if "@" in url.netloc:
            raise ValueError("must not hold a user name or password")
        if url.scheme == "http" and not is_loopback(url.hostname):
            raise ValueError("plain HTTP would expose the token beyond this machine; use https://")
        return url.geturl().rstrip("/")
