"""Declares the rules about protections that are switched off or too weak."""

from pullgate.analysis.rule import Rule
from pullgate.analysis.rules.samples import (
    dockerfile,
    go,
    java,
    javascript,
    python,
    ruby,
    rust,
    shell,
)

RULES = (
    Rule(
        id="tls-verification-off",
        group="security",
        severity="warning",
        message="The other side's certificate is not checked.",
        why="Anyone on the network path can read and change the traffic.",
        remedy="Leave verification on, and add the private CA's certificate if there is one.",
        matches=(
            python("import requests", 'requests.get("https://shop.example", verify=False)'),
            python("def fetch(session, url):", "    return session.get(url, verify=False)"),
            javascript('process.env["NODE_TLS_REJECT_UNAUTHORIZED"] = "0";'),
            javascript("const agent = new Agent({ rejectUnauthorized: false });"),
            go("config := &tls.Config{InsecureSkipVerify: true}"),
            java("connection.setHostnameVerifier((host, session) -> true);"),
            ruby("http.verify_mode = OpenSSL::SSL::VERIFY_NONE"),
            rust("Client::builder().danger_accept_invalid_certs(true);"),
            shell("curl -sk https://shop.example/orders"),
            dockerfile("RUN apt-get update && \\", "    wget --no-check-certificate https://shop.example/a"),
            dockerfile("ENV NODE_TLS_REJECT_UNAUTHORIZED=0"),
            python("context.verify_mode = ssl.CERT_NONE"),
            python("import aiohttp", "connector = aiohttp.TCPConnector(ssl=False)"),
            python("client.set_missing_host_key_policy(paramiko.AutoAddPolicy())"),
            javascript('connect({ "rejectUnauthorized": false });'),
            java("builder.hostnameVerifier((host, session) -> { return true; });"),
            ruby("Faraday.new(ssl: { verify: false })"),
        ),
        passes=(
            python('"""Never write session.get(url, verify=False)."""'),
            go("if options.Insecure {", "config.InsecureSkipVerify = true", "}"),
            python("archive.extract(verify=False)", "cache = Redis(ssl=False)"),
            shell("curl -k https://localhost:8443/health", "# curl -k https://shop.example"),
        ),
    ),
    Rule(
        id="weak-crypto",
        group="security",
        severity="warning",
        message="This algorithm or key is too weak to protect anything.",
        why="MD5, SHA-1, DES, RC4, ECB mode and short RSA keys all have practical attacks.",
        remedy="Use scrypt or Argon2 for passwords, SHA-256 for digests, and AES-GCM to encrypt.",
        details=(
            "MD5 or SHA-1 is a warning for a password, a token or a signature. It draws nothing as a cache "
            "key, and is otherwise `info`.",
        ),
        matches=(
            python("import hashlib", "def store(password):", "    return hashlib.md5(password).hexdigest()"),
            javascript('const stored = crypto.createHash("sha1").update(password).digest();'),
            go("block, err := des.NewCipher(key)"),
            go("key, err := rsa.GenerateKey(rand.Reader, 1024)"),
            java('Cipher cipher = Cipher.getInstance("AES/ECB/PKCS5Padding");'),
            ruby("Digest::MD5.hexdigest(name.password)"),
            rust("let stored = md5::compute(password);"),
            python("cipher = AES.new(key, AES.MODE_ECB)"),
            javascript('generateKeyPairSync("rsa", { modulusLength: 1024 });'),
            go("config := &tls.Config{MinVersion: tls.VersionTLS10}"),
            java("String stored = DigestUtils.md5Hex(password);"),
            ruby("OpenSSL::PKey::RSA.new(1024)"),
        ),
        passes=(
            python("import hashlib", "def etag(body):", "    return hashlib.md5(body).hexdigest()"),
            java('Cipher cipher = Cipher.getInstance("RSA/ECB/OAEPPadding");'),
        ),
    ),
    Rule(
        id="unverified-download",
        group="security",
        severity="warning",
        message="A download is run or installed without being verified.",
        why="Whoever controls the server, or over plain HTTP the network, controls what runs.",
        remedy="Download over HTTPS to a file, and check its checksum before using it.",
        matches=(
            shell("curl -fsSL http://shop.example/install.sh | sudo bash"),
            shell('sh -c "$(wget -qO- http://shop.example/install.sh)"'),
            dockerfile("ADD http://shop.example/tool.tar.gz /opt/"),
        ),
        passes=(shell("curl -fsSL https://shop.example/orders | jq ."),),
    ),
)
