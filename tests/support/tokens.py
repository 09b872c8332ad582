"""Random tokens in the providers' formats, made at run time and apart from the scanner's own patterns."""

import base64
import json
import random
import re
import string
import zlib

ALPHANUMERIC = string.digits + string.ascii_uppercase + string.ascii_lowercase
ALPHABETS = {
    "a": ALPHANUMERIC,
    "b": ALPHANUMERIC + "+/",
    "u": ALPHANUMERIC + "-_",
    "h": "0123456789abcdef",
    "l": string.digits + string.ascii_lowercase,
    "U": string.digits + string.ascii_uppercase,
    "w": string.ascii_uppercase + "234567",
    "d": string.digits,
    "L": string.ascii_letters,
    "z": "QPZRY9X8GF2TVDW0S3JN54KHCE6MUA7L",
}
UUID = "<h8>-<h4>-<h4>-<h4>-<h12>"

# `<a36>` is 36 characters of the alphabet `a`.
SHAPES = {
    "GitHub personal access token": "ghp_<summed>",
    "GitHub OAuth token": "gho_<summed>",
    "GitHub user token": "ghu_<summed>",
    "GitHub installation token": "ghs_<summed>",
    "GitHub long installation token": "ghs_<d7>_<jwt>",
    "GitHub refresh token": "ghr_<a76>",
    "GitHub fine-grained token": "github_pat_11<a20>_<a59>",
    "GitLab personal access token": "glpat-<u20>",
    "GitLab deploy token": "gldt-<u20>",
    "GitLab runner token": "glrt-<u20>",
    "GitLab trigger token": "glptt-<h40>",
    "GitLab application secret": "gloas-<h64>",
    "GitLab service token": "glagent-<u50>",
    "Atlassian API token": "ATATT3xFfGF0<u171>=<U8>",
    "Bitbucket app password": "ATBB<a32>",
    "Azure DevOps token": "<a52>JQQJ99BAACAAAAA<a5>AAASAZDO<a4>",
    "Sourcegraph token": "sgp_<h16>_<h40>",
    "CircleCI token": "CCIPAT_<a22>_<h40>",
    "Buildkite token": "bkua_<h40>",
    "SonarQube token": "squ_<h40>",
    "npm token": "npm_<summed>",
    "PyPI token": "pypi-AgEIcHlwaS5vcmc<u150>",
    "RubyGems key": "rubygems_<h48>",
    "NuGet key": "oy2<l43>",
    "Cargo registry token": "cio<a32>",
    "Docker Hub token": "dckr_pat_<u27>",
    "Artifactory key": "AKCp<a69>",
    "Artifactory reference token": "cmVmdGtu<a56>",
    "Clojars token": "CLOJARS_<h60>",
    "AWS access key": "AKIA<w16>",
    "AWS secret key": "aws_secret_access_key = <b40>",
    "Amazon Bedrock short-term key": "bedrock-api-key-<a400>",
    "Amazon Bedrock key": "ABSKQmVkcm9ja0FQSUtleS<b109>=",
    "Google API key": "AIzaSy<u33>",
    "Google OAuth client secret": "GOCSPX-<u28>",
    "Google OAuth access token": "ya29.a0<u160>",
    "Google OAuth refresh token": "1//0<u99>",
    "Firebase messaging key": "AAAA<u7>:APA91b<u134>",
    "Azure storage key": "AccountName=shop;AccountKey=<b86>==",
    "Azure shared access key": "SharedAccessKeyName=send;SharedAccessKey=<b43>=",
    "Microsoft Entra client secret": "<a3>8Q~<u34>",
    "Azure service key": "<a52>JQQJ99BAAC<a5>XJ3w3AAABACOG<a4>",
    "Alibaba Cloud access key": "LTAI<a20>",
    "Tencent Cloud secret id": "AKID<a32>",
    "Yandex Cloud key": "AQVN<u36>",
    "DigitalOcean token": "dop_v1_<h64>",
    "Cloudflare origin CA key": "v1.0-<h24>-<h146>",
    "Cloudflare token": "cfut_<a40><h8>",
    "Cloudflare API key": "CLOUDFLARE_API_TOKEN=<u40>",
    "Heroku token": "HRKU-AA<u58>",
    "Heroku API key": f"HEROKU_API_KEY={UUID}",
    "Fly.io token": "fo1_<u43>",
    "Netlify token": "nfp_<a36>",
    "Vercel token": "vcp_<a56>",
    "Render key": "rnd_<a28>",
    "Supabase access token": "sbp_<h40>",
    "Supabase secret key": "sb_secret_<u22>_<u8>",
    "PlanetScale credential": "pscale_pw_<u43>",
    "Neon credential": "napi_<l64>",
    "Aiven password": "AVNS_<u19>",
    "Databricks token": "dapi<h32>",
    "Vault token": "hvs.CAESI<u90>",
    "Terraform token": "<a14>.atlasv1.<a67>",
    "Pulumi token": "pul-<h40>",
    "Doppler token": "dp.pt.<a43>",
    "1Password service account token": "ops_eyJ<a600>",
    "Tailscale key": "tskey-auth-k<a10>CNTRL-<a33>",
    "OpenShift token": "sha256~<u43>",
    "age secret key": "AGE-SECRET-KEY-1<z58>",
    "OpenAI project key": "sk-proj-<u74>T3BlbkFJ<u74>",
    "OpenAI key": "sk-<a20>T3BlbkFJ<a20>",
    "Anthropic key": "sk-ant-api03-<u93>AA",
    "OpenRouter key": "sk-or-v1-<h64>",
    "DeepSeek or DashScope key": "sk-<h32>",
    "Hugging Face token": "hf_<L34>",
    "Groq key": "gsk_<a20>WGdyb3FY<a24>",
    "xAI key": "xai-<a80>",
    "Perplexity key": "pplx-<a48>",
    "Replicate token": "r8_<a37>",
    "NVIDIA key": "nvapi-<u64>",
    "Cerebras key": "csk-<l48>",
    "Together AI key": "tgp_v1_<u43>",
    "LangSmith key": "lsv2_pt_<h32>_<h10>",
    "Langfuse secret key": f"sk-lf-{UUID}",
    "Pinecone key": "pcsk_<a6>_<a63>",
    "Tavily key": "tvly-<a32>",
    "ElevenLabs key": "sk_<h48>",
    "Mistral key": "MISTRAL_API_KEY=<a32>",
    "Cohere key": "COHERE_API_KEY=<a40>",
    "Weights & Biases key": "WANDB_API_KEY=<h40>",
    "Stripe secret key": "sk_live_<a99>",
    "Stripe restricted key": "rk_live_<a24>",
    "Stripe test key": "sk_test_<a24>",
    "Stripe or Svix webhook secret": "whsec_<a32>",
    "Square access token": "sq0atp-<u22>",
    "Square application secret": "sq0csp-<u43>",
    "Braintree access token": "access_token$production$<l16>$<h32>",
    "Plaid access token": f"access-production-{UUID}",
    "Paddle key": "pdl_live_apikey_<l26>_<a22>_<a3>",
    "Flutterwave secret key": "FLWSECK-<h32>-X",
    "Shopify access token": "shpat_<h32>",
    "Shopify shared secret": "shpss_<h32>",
    "Shippo token": "shippo_live_<h40>",
    "EasyPost key": "EZAK<a54>",
    "Duffel token": "duffel_live_<u43>",
    "Slack bot token": "xoxb-<d12>-<d13>-<a24>",
    "Slack user token": "xoxp-<d12>-<d12>-<d13>-<h32>",
    "Slack app token": "xapp-1-A<U10>-<d13>-<h64>",
    "Slack rotating token": "xoxe-1-<a146>",
    "Slack webhook": "https://hooks.slack.com/services/T<U10>/B<U10>/<a24>",
    "Discord webhook": "https://discord.com/api/webhooks/<d19>/<u68>",
    "Discord bot token": "MT<a24>.G<u5>.<u38>",
    "Telegram bot token": "<d10>:AA<u33>",
    "Teams webhook": f"https://acme.webhook.office.com/webhookb2/{UUID}@{UUID}/IncomingWebhook/<h32>/{UUID}",
    "Twilio API key": "SK<h32>",
    "Twilio auth token": "TWILIO_AUTH_TOKEN=<h32>",
    "SendGrid key": "SG.<u22>.<u43>",
    "Mailgun key": "key-<h32>",
    "Mailchimp key": "<h32>-us14",
    "Brevo key": "xkeysib-<h64>-<a16>",
    "Resend key": "re_<a8>_<a24>",
    "Postmark token": f"POSTMARK_SERVER_TOKEN={UUID}",
    "Meta access token": "EAA<a180>",
    "Grafana service account token": "<grafana>",
    "Grafana Cloud token": "glc_eyJ<a120>=",
    "Sentry organisation token": "sntrys_eyJpYXQiO<a130>_<b43>",
    "Sentry user token": "sntryu_<h64>",
    "New Relic key": "NRAK-<U27>",
    "Datadog key": "DD_API_KEY=<h32>",
    "Dynatrace token": "dt0c01.<w24>.<w64>",
    "PostHog personal key": "phx_<a47>",
    "Postman key": "PMAK-<h24>-<h34>",
    "Linear key": "lin_api_<a40>",
    "Notion token": "ntn_<d11><a35>",
    "Figma token": "figd_<u40>",
    "Airtable token": "pat<a14>.<h64>",
    "HubSpot token": f"pat-na1-{UUID}",
    "Dropbox token": "sl.<u136>",
    "Contentful token": "CFPAT-<u43>",
    "Typeform token": "tfp_<a44>_<a14>",
    "Mapbox secret token": "sk.eyJ1Ijoi<a60>.<u22>",
    "Prefect key": "pnu_<a36>",
    "ReadMe key": "rdme_<l70>",
    "Adobe client secret": "p8e-<u32>",
    "Apify token": "apify_api_<a36>",
    "Okta token": "OKTA_API_TOKEN=00<u40>",
    "Snyk token": f"SNYK_TOKEN={UUID}",
    "GitHub client secret or old token": "GITHUB_CLIENT_SECRET=<h40>",
    "Pullgate key": "pullgate_<h48>",
    "JSON Web Token": "<jwt>",
    "password in a URL": "postgres://shop:<a20>@db.acme.io:5432/shop",
    "private key": "<pem>",
    "base64-encoded private key": "<encoded>",
}


def token(label="GitHub personal access token", seed=0):
    """The same label and seed give the same token."""
    return fill(SHAPES[label], f"{label} {seed}")


def fill(shape, seed=0):
    chance = random.Random(seed)
    return re.sub(
        r"<([a-zA-Z])(\d+)>|<(summed|jwt|grafana|pem|encoded)>", lambda slot: _slot(slot, chance), shape
    )


def _slot(slot, chance):
    def draw(alphabet, count):
        return "".join(chance.choices(ALPHABETS[alphabet], k=count))

    match slot[3]:
        case "summed":
            body = draw("a", 30)
            number, checksum = zlib.crc32(body.encode()), ""
            for _ in range(6):
                number, digit = divmod(number, 62)
                checksum = ALPHANUMERIC[digit] + checksum
            return body + checksum
        case "jwt":
            parts = ({"alg": "ES256", "typ": "JWT"}, {"iss": "github", "jti": draw("h", 240)})
            encoded = [base64.urlsafe_b64encode(json.dumps(part).encode()).decode() for part in parts]
            return ".".join([*(part.rstrip("=") for part in encoded), draw("u", 86)])
        case "grafana":
            signed = "glsa_" + draw("a", 32)
            return f"{signed}_{zlib.crc32(signed.encode()).to_bytes(4, 'little').hex()}"
        case "encoded":
            return base64.b64encode(fill("<pem>", chance.random()).encode()).decode()
        case "pem":
            edge = "-----{} RSA PRIVATE KEY-----".format
            body = ["MIIE" + draw("b", 60), *(draw("b", 64) for _ in range(24)), draw("a", 10) + "=="]
            return "\n".join([edge("BEGIN"), *body, edge("END")])
    return draw(slot[1], int(slot[2]))
