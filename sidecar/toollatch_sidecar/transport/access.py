"""Who may reach the sidecar: TLS, client certificates, tokens, and which addresses need them."""

import ssl
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

import grpc

from toollatch.errors import InvalidArgument
from toollatch_sidecar.transport.addresses import Address
from toollatch_sidecar.transport.tokens import TOKEN_VARIABLE, TokenCheck


class ServerTls:
    """The same certificates in the two forms that our listeners take."""

    def __init__(self, cert: Path, key: Path, client_ca: Path | None) -> None:
        self.verifies_clients = client_ca is not None
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        # grpcio reports a bad file only as a failure to bind, so `ssl` reads them first.
        try:
            self.context.load_cert_chain(cert, key, password=_refuse_passphrase)
        except ssl.SSLError:
            raise InvalidArgument(
                f"{cert} and {key} are not a PEM certificate and its private key"
            ) from None
        if client_ca:
            try:
                self.context.load_verify_locations(client_ca)
            except ssl.SSLError:
                raise InvalidArgument(f"{client_ca} holds no PEM certificate") from None
            self.context.verify_mode = ssl.CERT_REQUIRED
        self.credentials = grpc.ssl_server_credentials(
            [(key.read_bytes(), cert.read_bytes())],
            root_certificates=client_ca.read_bytes() if client_ca else None,
            require_client_auth=self.verifies_clients,
        )


def _refuse_passphrase() -> NoReturn:
    raise InvalidArgument("the --tls-key file is encrypted: give a key with no passphrase")


@dataclass(frozen=True)
class Access:
    tls: ServerTls | None = None
    authenticate: TokenCheck | None = None
    insecure: bool = False

    @property
    def verifies_clients(self) -> bool:
        return self.tls is not None and self.tls.verifies_clients

    @property
    def needs_token(self) -> bool:
        """Whether agents do. An operator's token alone leaves their methods open."""
        return self.authenticate is not None and self.authenticate.guards_agents

    def permit(self, address: Address, option: str) -> None:
        """Raises unless a listener at this address is protected enough."""
        if address.local or self.insecure:
            return
        missing = []
        if not self.tls:
            missing.append("TLS (--tls-cert and --tls-key)")
        if not (self.needs_token or self.verifies_clients):
            missing.append(
                f"a token (--token-file or {TOKEN_VARIABLE}) or client certificates (--client-ca)"
            )
        if missing:
            raise InvalidArgument(
                f"{option} {address} faces the network, so it needs {', and '.join(missing)}. "
                "If a service mesh both encrypts and authenticates, pass --insecure"
            )
