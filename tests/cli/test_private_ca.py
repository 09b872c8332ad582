"""An Enterprise Server whose certificate comes from the company's own authority, and a proxy before it."""

import asyncio
import contextlib
import json
import os
import ssl
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from ipaddress import ip_address
from urllib.parse import urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from pullgate.github.connector import Connector
from pullgate.github.errors import Unavailable
from pullgate.github.names import Repo
from pullgate.github.remote_repository import RemoteRepository
from pullgate.settings import Settings
from tests.support import launcher
from tests.support.stack import environment

PEM = serialization.Encoding.PEM
VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def certificate(name, key, issuer_key, *extensions):
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name=x509.Name.from_rfc4514_string("CN=Authority"),
        subject_name=x509.Name.from_rfc4514_string(f"CN={name}"),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(hours=1),
        not_valid_after=now + timedelta(hours=1),
    )
    # From Python 3.13, a chain without key identifiers and the authority's key usage is refused.
    for extension in (
        x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
        x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()),
        *extensions,
    ):
        builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(PEM)


class Viewer(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        body = json.dumps({"data": {"viewer": {"login": "alice"}}}).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    authority, server = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    signs = x509.KeyUsage(*[False] * 5, True, True, False, False)
    (folder / "trusted").mkdir()
    (folder / "trusted/ca.pem").write_bytes(
        certificate("Authority", authority, authority, x509.BasicConstraints(True, None), signs)
    )
    subprocess.run(["openssl", "rehash", folder / "trusted"], check=True)
    address = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    (folder / "server.pem").write_bytes(
        certificate("Server", server, authority, address)
        + server.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    return folder


@pytest.fixture(scope="module")
def doctor(folder):
    """What `pullgate doctor` finds of the credentials, given these variables and none of this machine's."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    with HTTPServer(("127.0.0.1", 0), Viewer) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever).start()
        env = environment(
            github_api_url=f"https://127.0.0.1:{server.server_port}/api/v3",
            data_dir=folder,
            redis_url=f"unix://{folder}/absent",
            max_retries=0,
        )
        env = {name: value for name, value in env.items() if name not in VARIABLES}

        def run(**variables):
            given = env | {"GITHUB_TOKEN": "made-up", "no_proxy": "127.0.0.1"} | variables
            checks = json.loads(launcher.run("doctor", "--format", "json", env=given).stdout)["checks"]
            return next(check for check in checks if check["check"] == "credentials")

        yield run
        server.shutdown()


@pytest.mark.parametrize("variable", VARIABLES)
def test_each_variable_makes_the_authority_trusted(doctor, folder, variable):
    trusted = folder / ("trusted" if variable == "SSL_CERT_DIR" else "trusted/ca.pem")
    assert "acts as alice" in doctor(**{variable: str(trusted)})["found"]


def test_an_unknown_authority_is_refused(doctor):
    check = doctor()
    assert check["state"] == "failed"
    assert "CERTIFICATE_VERIFY_FAILED" in check["found"] and "SSL_CERT_FILE" in check["fix"]


async def relay(client_reader, client_writer, port):
    """Pass bytes both ways between a client and a port of this machine."""

    async def copy(reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(65536):
                writer.write(data)

    server_reader, server_writer = await asyncio.open_connection("127.0.0.1", port)
    await asyncio.gather(copy(client_reader, server_writer), copy(server_reader, client_writer))


def port_of(server):
    return server.sockets[0].getsockname()[1]


@pytest.fixture
async def tls_port(own_github, folder):
    """The port on which the sandbox answers under the company's certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem")
    port = urlsplit(own_github.api_url).port
    server = await asyncio.start_server(lambda *streams: relay(*streams, port), "127.0.0.1", 0, ssl=context)
    yield port_of(server)
    server.close()


@pytest.fixture
def fetch_readme(own_github, tls_port, tmp_path, monkeypatch):
    """Reads a file through a git fetch, given these variables and none of this machine's."""
    repo = own_github.create_repository("acme/shop", {"README.md": "# Shop\n"})
    api_url = f"https://127.0.0.1:{tls_port}/api/v3"
    settings = Settings(github_api_url=api_url, cache_dir=str(tmp_path / "cache"), max_retries=0)
    for name in list(os.environ):
        if name in VARIABLES or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)

    async def fetch(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))
        async with Connector(settings) as connector:
            client = connector.with_token(own_github.installation_token(repo.installation))
            remote = RemoteRepository(client, Repo.parse(repo.full_name), repo.id)
            return await remote.read(repo.sha("main"), lambda files: files.read("README.md"))

    return fetch


async def test_a_git_fetch_trusts_the_authority_only_when_told_to(fetch_readme, folder):
    with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
        await fetch_readme()
    assert await fetch_readme(SSL_CERT_FILE=folder / "trusted/ca.pem") == b"# Shop\n"


async def test_a_git_fetch_goes_through_the_proxy_which_never_sees_the_token(fetch_readme, folder, tls_port):
    asked = []

    async def tunnel(reader, writer):
        asked.append((await reader.readuntil(b"\r\n\r\n")).decode().lower())
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        await relay(reader, writer, tls_port)

    with contextlib.closing(await asyncio.start_server(tunnel, "127.0.0.1", 0)) as proxy:
        address = f"http://ada:sesame@127.0.0.1:{port_of(proxy)}"
        assert await fetch_readme(SSL_CERT_FILE=folder / "trusted/ca.pem", HTTPS_PROXY=address) == b"# Shop\n"
    assert asked
    for head in asked:
        assert head.startswith(f"connect 127.0.0.1:{tls_port} ")
        assert "\nproxy-authorization: basic" in head and "\nauthorization" not in head
