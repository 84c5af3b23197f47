"""The model-labelled set that the secret check was tuned on."""

from benchmark.secrets_values import lines, tokens

TOKENS = tokens("""
GitHub: ghp_{a36} ghs_{a36} github_pat_{a22}_{a59}
GitLab: glpat-{u20} glcbt-{h2}_{u20} glrt-{u20} GR1348941{u20}
AWS: AKIA{B16} {b40}
Google: AIza{u35} ya29.{u90} GOCSPX-{u28} 1//0{u60}
OpenAI: sk-{a48} sk-proj-{u120}
Anthropic: sk-ant-api03-{u93}AA
Stripe: sk_live_{a24} whsec_{a32}
Slack: xoxb-{d12}-{d12}-{a24} xoxc-{d12}-{d12}-{d13}-{h64} xapp-1-{U11}-{d13}-{h64}
Vault: hvs.{u90} hvb.{u140}
SendGrid: SG.{u22}.{u43}
npm: npm_{a36}
PyPI: pypi-AgE{u150}
Hugging Face: hf_{c34}
Docker: dckr_pat_{u27}
Shopify: shpat_{h32}
DigitalOcean: dop_v1_{h64}
Databricks: dapi{h32}
Twilio: SK{h32}
Mailgun: key-{h32}
Mailchimp: {h32}-us{d2}
Brevo: xkeysib-{h64}-{a16}
Telegram: {d10}:AA{u33}
Discord: M{a23}.{u6}.{u38}
Linear: lin_api_{a40}
Notion: ntn_{d11}{a35} secret_{a43}
Postman: PMAK-{h24}-{h34}
Grafana: glsa_{a32}_{h8} glc_{b80}
New Relic: NRAK-{U27}
Sentry: sntryu_{h64}
Supabase: sbp_{h40}
Pulumi: pul-{h40}
RubyGems: rubygems_{h48}
Terraform: {a14}.atlasv1.{u67}
Doppler: dp.pt.{a43}
Cloudflare: {u40}
Azure: {u3}8Q~{u34} {b86}==
Airtable: pat{a14}.{h64}
HubSpot: pat-na1-{uuid}
OpenRouter: sk-or-v1-{h64}
LangSmith: lsv2_pt_{h32}_{h10}
Tailscale: tskey-auth-{a12}-{a32}
Square: sq0atp-{u22}
Okta: 00{u40}
age: AGE-SECRET-KEY-1{U58}
JSON Web Token: eyJ{u33}.eyJ{u60}.{u43}
""")
IN_CONTEXT = lines(r"""
**Password:** «{human}»
- **API key**: `«{h32}»`
| password | «{human}» |
| service | user | password |⏎| --- | --- | --- |⏎| grafana | admin | «{human}» |
The password for staging is «{human}».
I reset the admin password to «{human}» this morning
the key for staging is «{h32}»
Datadog API key «{h32}» works in the EU region
log in as admin / «{human}»
Credentials: deploy:«{human}»
Passwort: «{human}»
Token (read-only): «{l32}»
Staging token:⏎```⏎«{h40}»⏎```
API_KEY: str = "«{h32}»"
AZURE_OPENAI_KEY=«{h32}»
CREATE USER app WITH PASSWORD '«{human}»';
CREATE USER 'app'@'%' IDENTIFIED BY '«{human}»';
<password>«{human}»</password>
<add key="ApiKey" value="«{h32}»" />
- name: DB_PASSWORD⏎  value: «{human}»
define('DB_PASSWORD', '«{s16}»');
os.environ.get("API_TOKEN", "«{h32}»")
conn.setPassword("«{human}»");
requests.get(url, auth=("deploy", "«{human}»"))
const stripeSecret: string = '«{l28}»';
#define WIFI_PASSWORD "«{human}»"
ENV NPM_TOKEN «{uuid}»
password: «{s20}»
client_secret: «{u32}»
SECRET_KEY = 'django-insecure-«{s50}»'
DB_PASSWORD_PROD=«{human}»
HEROKU_API_KEY=«{uuid}»
machine git.example.com login deploy password «{human}»
requirepass «{human}»
psql postgres://app:«{a6}/{a9}»@db.internal:5432/shop
jdbc:mysql://db/shop?user=app&password=«{human}»
Server=db;User Id=sa;Password=«{human}»;Encrypt=true
deploy --password «{human}» --env staging
mysql -uroot -p«{human}» shop
docker login -u deploy -p «{human}» registry.example.com
sshpass -p '«{human}»' ssh root@box
redis-cli -h cache -a «{human}» ping
curl -u admin:«{human}» localhost:9200
curl -H "Authorization: Bearer «{h40}»" https://api.example.com
curl -H 'X-Auth-Key: «{h37}»' https://api.example.com
aws configure set aws_secret_access_key «{b40}»
echo "«{human}»" | sudo -S systemctl restart nginx
https://hooks.slack.com/services/«T{U8}/B{U8}/{a24}»
https://api.example.com/data?appid=«{h32}»&q=Oslo
Cookie: sessionid=«{l32}»; theme=dark
-----BEGIN OPENSSH PRIVATE KEY-----⏎«{b70}⏎{b70}»⏎-----END OPENSSH PRIVATE KEY-----
«{a32}»
pasted from the console: «{b44}»
""")
# Harmless text of the kinds that must never be touched.
IDENTIFIERS = lines(r"""
Reverted {h40} and cherry-picked {h7}
The token refresh broke in {h40}
Fixed the password reset in commit {h12}
secret rotation: see {h40}
token bug is {h7}
request {uuid} failed the auth check
The API key's id is {uuid}
Idempotency-Key: {uuid}
image: registry.example.com/auth@sha256:{h64}
"integrity": "sha512-{b86}=="
golang.org/x/oauth2 v0.21.0 h1:{b43}=
host key fingerprint SHA256:{b43}
secrets.py,sha256={u43},1204
md5 of the key file: {h32}
src/main/java/com/example/auth/OAuth2TokenRefreshService.java
/var/folders/zz/{l30}/T/pytest-12/token0
/nix/store/{l32}-openssl-3.0.13/lib
dist/assets/index-{u8}.js and static/{a21}/_buildManifest.js
private_key: ~/.ssh/id_ed25519
branch sk-12345-fix-login-redirect
git switch claude/fix-token-refresh-01{a22}
branch: feature/PROJ-4821-rotate-api-key-v2
dependabot/npm_and_yarn/jsonwebtoken-9.0.2
""")
ORDINARY = lines(r"""
first_pass: 1200ms
Wrong password: HTTP401
password: argon2id
Password hashing: bcrypt12, was sha256
The password is stored as PBKDF2-SHA256.
The password for staging is in 1Password.
token: expired after 3600s
max_tokens=4096, token_limit: 128000
next_page_token: {a24}
The secret is base64-encoded in k8s
secretName: billing-tls-2026
password: ${DB_PASSWORD}
api_key = os.environ["OPENAI_API_KEY"]
password = request.form.get("password2")
cache key: user:1234:profile:v2
The primary key is order_id2
key: sidebar.settings.label2
| password | string | yes |
**Token:** refreshed every 15min
docker run -p 8080:80 nginx && mkdir -p build2/out
ssh -p 2222 deploy@box1
https://docs.google.com/document/d/1{u43}/edit
https://www.youtube.com/watch?v={u11}&list=PL{u32}
charge ch_3{a23} for customer cus_{a14}
trace id {h32}, span {h16}
event 01{U24} was replayed
ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{b43} dev@laptop
pk_live_{a24} is the publishable one
convertUtf8ToBase64UrlSafe2 and EC2InstanceIAMRoleV2Policy
TLS_ECDHE_RSA_WITH_AES_128_GCM_SHA256 on x86_64-unknown-linux-gnu
ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/
<img src="data:image/png;base64,iVBORw0KGgo{b120}">
pod auth-api-{h10}-{l5} restarted
AKIAIOSFODNN7EXAMPLE is the key in the docs
OPENAI_API_KEY=sk-your-key-here
Auth: OAuth2/PKCE, see RFC7636
wallet 0x{h40} holds the token
""")
