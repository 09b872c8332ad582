"""Makes certificates for the TLS servers that tests start."""

import datetime
import secrets

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def write_certificate(path):
    """Write a self-signed certificate for localhost, followed by its key."""
    key = ec.generate_private_key(ec.SECP256R1())
    # OpenSSL looks a trusted certificate up by its name, so two of one name would hide each other.
    name = x509.Name.from_rfc4514_string(f"CN=localhost,O={secrets.token_hex(8)}")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + private)
