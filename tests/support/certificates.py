"""An authority of a test's own, and a certificate from it that serves both servers and clients."""

import trustme


class Certificates:
    def __init__(self, folder, name="127.0.0.1", **validity):
        folder.mkdir(exist_ok=True)
        authority = trustme.CA()
        self.ca, self.pem = folder / "ca.pem", folder / "identity.pem"
        authority.cert_pem.write_to_path(self.ca)
        authority.issue_cert(name, **validity).private_key_and_cert_chain_pem.write_to_path(
            self.pem
        )
        self.pem.chmod(0o600)
