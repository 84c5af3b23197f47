"""A third model-labelled set, written without sight of the check or of the other sets. Never tune the check on it."""

from benchmark.secrets_values import lines, tokens

TOKENS = tokens("""
GitHub classic: ghp_{a36}
GitHub fine-grained: github_pat_11{B20}_{a59}
GitHub app: ghs_{a36}
GitLab personal: glpat-{u20}
GitLab runner: glrt-{u20}
GitLab deploy: gldt-{u20}
Atlassian: ATATT3xFfGF0{u171}={H8}
AWS key id: AKIA{B16}
AWS temporary key id: ASIA{B16}
Google API: AIzaSy{u33}
Google OAuth client: GOCSPX-{u28}
Google access: ya29.a0{u160}
Google refresh: 1//0g{u98}
Azure client: {a3}8Q~{u34}
DigitalOcean: dop_v1_{h64}
Heroku: HRKU-AA{u58}
Fly.io: fm2_{b200}
Netlify: nfp_{a36}
Render: rnd_{a28}
Supabase: sbp_{h40}
PlanetScale: pscale_pw_{u43}
Neon: npg_{a12}
Databricks: dapi{h32}
Vault: hvs.CAESI{u90}
Terraform Cloud: {a14}.atlasv1.{a67}
Pulumi: pul-{h40}
Doppler: dp.st.prd.{a43}
Tailscale: tskey-auth-k{a10}CNTRL-{a33}
Docker Hub: dckr_pat_{u27}
npm: npm_{a36}
PyPI: pypi-AgEIcHlwaS5vcmc{u150}
RubyGems: rubygems_{h48}
crates.io: cio{a32}
CircleCI: CCIPAT_{a22}_{h40}
SonarQube: squ_{h40}
OpenAI: sk-proj-{u74}T3BlbkFJ{u74}
Anthropic: sk-ant-api03-{u93}AA
Hugging Face: hf_{c34}
Groq: gsk_{a52}
OpenRouter: sk-or-v1-{h64}
Replicate: r8_{a37}
LangSmith: lsv2_pt_{h32}_{h10}
Stripe: sk_live_51{a97}
Stripe webhook: whsec_{a32}
Square: sq0atp-{u22}
Shopify: shpat_{h32}
Slack bot: xoxb-{d12}-{d13}-{a24}
Discord bot: M{a25}.G{a5}.{u38}
Telegram: {d10}:AA{u33}
SendGrid: SG.{u22}.{u43}
Mailchimp: {h32}-us14
Resend: re_{a8}_{a24}
Sentry: sntryu_{h64}
Grafana: glsa_{a32}_{h8}
New Relic: NRAK-{B27}
Linear: lin_api_{a40}
Notion: ntn_{d11}{a35}
Airtable: pat{a14}.{h64}
""") + lines("""
Use https://hooks.slack.com/services/T{B10}/B{B10}/«{a24}» for the nightly job.
Use https://discord.com/api/webhooks/{d19}/«{u68}» for the nightly job.
""")
IN_CONTEXT = lines(r"""
- **Staging password:** «{a7}!{a5}{d1}»
The admin password for Grafana is `«{a7}!{a5}{d1}»`.
| service | user | password |⏎|---|---|---|⏎| rabbit | ops | «{a7}!{a5}{d1}» |
| Datadog API key | `«{h32}»` |
Log in to staging with admin / «{a7}!{a5}{d1}»
Rotated the webhook secret, the new one is «{h40}»
## API token⏎⏎«{a40}»
db user `report`, pw: «{a7}!{a5}{d1}»
[dashboard](https://metrics.internal/d/7?access_token=«{a32}»)
The GPG passphrase is "«maple-orbit-canyon-velvet-{d2}»"
- [x] set the Cloudflare token to «{u40}»
otpauth://totp/Shop:ops?secret=«{B32}»&issuer=Shop
Dump: https://acct.blob.core.windows.net/b/d.sql?sv=2022-11-02&sp=r&sig=«{a43}»%3D
Reproduce with Cookie: sessionid=«{l32}»
The request fails with «eyJ{u33}.eyJ{u44}.{u43}»
SECRET_KEY = '«django-insecure-{l20}(#{l12}^&{l14}»'
conn = psycopg2.connect(host="db", user="app", password="«{a7}!{a5}{d1}»")
token = os.environ.get("API_TOKEN", "«{a32}»")
requests.get(url, auth=("deploy", "«{a7}!{a5}{d1}»"))
app.config["JWT_SECRET_KEY"] = "«{h48}»"
const apiKey = '«{a32}»';
headers: { 'X-Api-Key': '«{uuid}»' }
const clientSecret: string = "«{u40}»";
signingKey := []byte("«{a32}»")
dataSource.setPassword("«{a7}!{a5}{d1}»");
"Server=db;Database=shop;User Id=sa;Password=«{a7}!{a5}{d1}»;"
define('DB_PASSWORD', '«{a7}!{a5}{d1}»');
:auth_token => '«{h32}»',
const API_SECRET: &str = "«{a40}»";
CREATE ROLE app WITH LOGIN PASSWORD '«{a7}!{a5}{d1}»';
SMTP_PASS=«{a7}!{a5}{d1}»
DATABASE_URL=postgres://app:«{a16}»@db.internal:5432/shop
REDIS_URL=rediss://:«{a24}»@cache.internal:6380
APP_KEY=base64:«{b43}»=
environment:⏎  POSTGRES_PASSWORD: «{a14}»
- name: DB_PASSWORD⏎  value: "«{a7}!{a5}{d1}»"
user:⏎  client-key-data: «{b240}»
{"auths": {"registry.internal": {"auth": "«Y2k6{a24}»"}}}
[default]⏎aws_secret_access_key = «{b40}»
<server><id>nexus</id><password>«{a7}!{a5}{d1}»</password></server>
//registry.internal/:_authToken=«{uuid}»
machine git.internal login ci password «{a20}»
db.internal:5432:shop:app:«{a16}»
[Interface]⏎PrivateKey = «{b43}»=
DefaultEndpointsProtocol=https;AccountName=shop;AccountKey=«{b86}»==
requirepass «{a24}»
-----BEGIN OPENSSH PRIVATE KEY-----⏎«{b64}⏎{b64}⏎{b64}»⏎-----END OPENSSH PRIVATE KEY-----
AGE-SECRET-KEY-1«{U58}»
export VERCEL_TOKEN=«{a24}»
curl -H "Authorization: Bearer «{a40}»" https://api.internal/v1/me
curl -u admin:«{a14}» https://search.internal:9200
mysql -h db -u root -p«{a14}» shop
echo «{a24}» | docker login -u ci --password-stdin registry.internal
sshpass -p '«{a7}!{a5}{d1}»' ssh pi@10.0.0.7
kubectl create secret generic db --from-literal=password=«{a16}»
gh secret set DEPLOY_TOKEN --body "«{a32}»"
redis-cli -h cache -a «{a20}» ping
az login --service-principal -u {uuid} -p «{u34}» --tenant {uuid}
keytool -list -keystore release.jks -storepass «{a14}»
$pw = ConvertTo-SecureString "«{a7}!{a5}{d1}»" -AsPlainText -Force
""")
IDENTIFIERS = lines(r"""
Fixed the token refresh in {h40}
Password reset: {h7} broke it, {h7} mends it
The secret scanning commit is {h40}
git cherry-pick -x {h12} onto release/2.4
Bisected the auth failure to {h10}..{h10}
uses: actions/checkout@{h40} # v4
token: see commit {h8}
Request id {uuid} returns 401 with a valid token
tenant_id = "{uuid}"
Idempotency-Key: {uuid}
The KMS key id is {uuid}
client_id: {uuid}
Session {uuid} has the failing trace
traceparent: 00-{h32}-{h16}-01
image: registry.internal/auth-token-service@sha256:{h64}
"integrity": "sha512-{b86}=="
golang.org/x/oauth2 v0.21.0 h1:{b43}=
Host key fingerprint is SHA256:{b43}
cache key: linux-node20-{h64}
ETag: "{h32}"
md5 of secrets.enc.yaml is {h32}
Signing key fingerprint {H40}
ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI{a43} deploy
/nix/store/{l32}-openssl-3.0.13/bin/openssl
dist/assets/password-reset-{a8}.js is 400 kB
private_key: /etc/ssl/private/shop-2024.key
POSTGRES_PASSWORD_FILE=/run/secrets/db_password
The token is in ~/.config/gh/hosts.yml
GOOGLE_APPLICATION_CREDENTIALS=./keys/service-account-prod2.json
Secret: projects/482913/secrets/stripe-live-key/versions/3
arn:aws:secretsmanager:eu-west-1:{d12}:secret:prod/db-{a6}
password: op://Engineering/staging-db/password
src/auth/token_store.py:142: token = self._refresh(token)
Branch fix/PROJ-4821-api-key-rotation-v2 is ready
git push -u origin feature/sk-learn-pipeline-upgrade-2024-q3
dependabot/npm_and_yarn/jsonwebtoken-9.0.2 needs a rebase
Token: feature/oauth2-pkce-refresh is the branch for it
Pod token-service-{h10}-{l5} is in CrashLoopBackOff
""")
ORDINARY = lines(r"""
secretName: shop-tls-2025-wildcard
API_KEY=${{ secrets.PAYMENTS_API_KEY }}
export GITHUB_TOKEN=$(gh auth token)
DATABASE_URL=postgres://app:${DB_PASSWORD}@db:5432/shop
curl -H "Authorization: Bearer $ACCESS_TOKEN" localhost:8080/me
api_key = <your-api-key-here>
password = request.form.get('password')
const token = await getAccessTokenSilently({ audience });
password: z.string().min(12).max(128)
max_tokens=4096, tokenizer=cl100k_base
The password is hashed with argon2id (m=65536,t=3,p=4)
Token expiry: 2025-03-14T09:26:53Z
Password: required, 12-64 characters
The API key is rate-limited to 600req/min
Keys that start with sk_live_ or ghp_ must never be logged
mkdir -p build/x86_64-linux-gnu && docker run -p 8080:80 -u 1000:1000 shop
mysql -u root -p shop_staging2 < dump.sql
git clone ssh://git@git.internal:2222/platform/secrets-operator.git
Design: https://docs.google.com/document/d/1{u43}/edit
Stripe event evt_1{a23} for customer cus_{a14} came twice
test_password_reset_token_expires_after_24h: FAILED
Migration {h12}_add_api_key_to_users.py, down_revision = '{h12}'
""")
