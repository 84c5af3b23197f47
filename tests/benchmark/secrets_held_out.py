"""A second model-labelled set, written before the check was tuned and first run after it."""

from benchmark.secrets_values import lines, tokens

TOKENS = tokens("""
Atlassian: ATATT3xFfGF0{u170}={H8} ATBB{a24}{H8}
Alibaba Cloud: LTAI{a20}
Tencent Cloud: AKID{a32}
Yandex Cloud: AQVN{u36}
Netlify: nfp_{a36}
Vercel: vcp_{a56} {a24}
Render: rnd_{a28}
Fly.io: fo1_{u43}
Heroku: HRKU-{uuid}
PlanetScale: pscale_pw_{u43}
Neon: napi_{l64} npg_{a12}
Pinecone: pcsk_{a6}_{a63}
Groq: gsk_{a52}
Mistral: {a32}
Cohere: {a40}
NVIDIA: nvapi-{u64}
Fireworks: fw_{a24}
Cerebras: csk-{l48}
Tavily: tvly-{a32}
Firecrawl: fc-{h32}
ElevenLabs: sk_{h48}
Resend: re_{a8}_{a24}
Figma: figd_{u40}
Dropbox: sl.{u135}
Meta: EAA{a180}
X: AAAAAAAAAAAAAAAAAAAAA{a30}%2F{a20}%3D{a50}
Mapbox: sk.eyJ{u60}.{u22}
Asana: 2/{d16}/{d16}:{h32}
ClickUp: pk_{d8}_{U32}
Contentful: CFPAT-{u43}
CircleCI: CCIPAT_{a22}_{h40}
Buildkite: bkua_{h40}
SonarQube: squ_{h40}
Sourcegraph: sgp_{h16}_{h40}
Artifactory: AKCp{a69} cmVmdGtu{a56}
NuGet: oy2{l43}
Cargo: cio{a32}
Dynatrace: dt0c01.{B24}.{B64}
PostHog: phx_{a43}
PagerDuty: u+{u18}
Razorpay: rzp_live_{a14}
Braintree: access_token$production${l16}${h32}
Plaid: access-production-{uuid}
Flutterwave: FLWSECK-{h32}-X
Shippo: shippo_live_{h40}
EasyPost: EZAK{a54}
1Password: ops_eyJ{a250}
OpenShift: sha256~{u43}
Salesforce: 00D{a12}!AQ{u94}
Firebase: AAAA{u7}:APA91b{u134}
Apify: apify_api_{a36}
Prefect: pnu_{a36}
ngrok: 2{a26}_{a21}
Typeform: tfp_{a44}_{a14}
Zoho: 1000.{h32}.{h32}
""")
IN_CONTEXT = lines(r"""
> Root password → «{human}»
* __Secret__ – «{l24}»
Postgres pw is `«{s14}»` until Friday
We changed the wifi passphrase, it's now "«{human}»"
user `qa@example.com`, password `«{human}»`
### Access token⏎⏎«{h64}»
| `ALGOLIA_ADMIN_KEY` | `«{h32}»` | search |
Their webhook signing secret: «{h64}»
Use «{h32}» as the API key
contraseña: «{human}»
private static final String CLIENT_SECRET = "«{h40}»";
let api_token: &str = "«{l30}»";
var dbPass = "«{human}»"
headers = {"x-api-key": "«{uuid}»"}
smtp.login("alerts@example.com", "«{human}»")
new NetworkCredential("svc", "«{human}»")
jwt.sign(payload, '«{h48}»')
$config['encryption_key'] = '«{h32}»';
password = process.env.DB_PASSWORD || "«{human}»"
dsn := "app:«{human}»@tcp(db:3306)/shop"
variable "db_password" {⏎  default = "«{s18}»"⏎}
spring.datasource.password=«{human}»
<property name="password" value="«{human}»"/>
<key>APIKey</key>⏎<string>«{h32}»</string>
data:⏎  password: «{b15}=»
"auth": "«{b31}=»"
POSTGRES_PASSWORD: ${PGPASS:-«{human}»}
psk="«{human}»"
PrivateKey = «{b43}=»
APP_KEY=base64:«{b43}=»
secret_key_base: «{h128}»
WANDB_API_KEY=«{h40}»
SENTRY_DSN=https://«{h32}»@o1.ingest.example.com/4
mongodb+srv://app:«{a16}»@cluster0.example.net/shop
db.internal:5432:shop:app:«{a14}»
PGPASSWORD=«{human}» psql -h db
sqlcmd -S db -U sa -P '«{human}»'
openssl pkcs12 -export -passout pass:«{human}»
keytool -list -storepass «{human}»
kubectl create secret generic db --from-literal=password=«{human}»
gh secret set DEPLOY_TOKEN --body "«{h40}»"
kubeadm join cp:6443 --token «{l6}.{l16}»
echo 'deploy:«{human}»' | chpasswd
ConvertTo-SecureString "«{human}»" -AsPlainText -Force
wandb login «{h40}»
otpauth://totp/shop:dev?secret=«{B32}»&issuer=shop
https://discord.com/api/webhooks/{d18}/«{u68}»
Ocp-Apim-Subscription-Key: «{h32}»
«{u43}»
try «{s24}» if the old one fails
""")
IDENTIFIERS = lines(r"""
API key handling was rewritten in {h40}.
git revert {h40} # leaks the token
Last good commit for the secret loader: {h10}
auth: {h7} fixes it
secret-service HEAD is {h40}
tenant {uuid} has no token yet
key vault id: {uuid}
token row {uuid} was deleted
--hash=sha256:{h64}
checksum = "{h64}"
narHash = "sha256-{b43}=";
Content-MD5: {b22}==
ETag: "{h32}"
keys/2026-03/{uuid}.json
~/Library/Developer/Xcode/DerivedData/Shop-{l28}/Build
node_modules/.pnpm/next-auth@4.24.7_{l26}/node_modules
C:\Users\dev\AppData\Local\Temp\tmp{l8}\token.json
password_file: /run/secrets/pg16_password
on branch hotfix/password-reset-500-error
git push origin key-2291-token-bucket-v3
token branch: renovate/aws-sdk-go-v2-1.x
cursor/add-secret-scanning-{h4}
""")
ORDINARY = lines(r"""
Second pass: 340ms, third pass: 95ms
The password must be 12+ characters
Password policy is NIST800-63B
password field is varchar(255)
Reset the password on 2026-03-02
The token is RS256-signed and lasts 24h
Token budget: 200k/session
token type: Bearer, scope: read:org
tokenizer: cl100k_base
secret: arn:aws:secretsmanager:eu-west-1:{d12}:secret:db-{a6}
password: op://Engineering/staging-db/password
password: !secret mqtt_password2
"password": "{{ vault_db_password }}"
token = jwt.encode(claims, key, algorithm="HS256")
self.api_key = api_key or settings.API_KEY_V2
const passwordInput = page.locator('#password1');
SSH key: ed25519, 256bit
sort key: 2026-03-02T17:40:00Z
storage key is uploads/2026/report-v2.pdf
Press the F12 key, then Ctrl+Shift+P
Credentials: ask in #infra-2
login fails with ORA-01017 / ERR_AUTH_401
psql -h db -p 5432 -U app2
pytest -p no:cacheprovider tests/test_password2.py
https://www.figma.com/file/{a22}/Checkout
https://example.slack.com/archives/C{U10}/p{d16}
see request req_{a24} in the logs
price_1{a23} is the yearly plan
tool call toolu_01{a22} timed out
instance i-0{h16} in subnet-0{h16}
GPG key ID {H16}
client_id: {d12}-{l32}.apps.googleusercontent.com
ipfs Qm{a44}
_ZN5boost4asio6detail15task_io_service3runERNS_6system10error_codeE
Llama-3.1-70B-Instruct-Q4_K_M.gguf beats Qwen2.5-Coder-32B
regex ^(?=.*[A-Z])(?=.*\d)[A-Za-z\d@$!%*?&]{8,}$ checks the password
""")
