/** Credentials that can be told by their shape, wherever they stand. */

/**
 * How each issuer's tokens begin. Issuers change lengths far more often than prefixes, so one rule says what
 * may follow any of them. Add a prefix here, and an example to test/evidence/redact.test.ts.
 */
const PREFIXES = {
  Age: "AGE-SECRET-KEY-",
  Airtable: "pat[A-Za-z0-9]{14}\\.",
  Alibaba: "LTAI",
  "Anthropic, OpenAI and those like them": "sk-",
  Artifactory: "AKCp",
  Atlassian: "ATATT|ATBB",
  AWS: "AKIA|ASIA|ABIA|ACCA",
  Databricks: "dapi",
  DigitalOcean: "do[opr]_v1_",
  Discord: "discord(?:app)?\\.com/api/webhooks/\\d{1,20}/",
  Docker: "dckr_[op]at_",
  Doppler: "dp\\.(?:pt|st|sa|ct)\\.",
  Dynatrace: "dt0[cs]01\\.",
  Figma: "figd_",
  Fly: "fo1_",
  GitHub: "gh[oprsu]_|github_pat_",
  GitLab: "gl(?:pat|ptt|rt|dt|ft|cbt|imt|oas|soat|ffct|agent)-|GR1348941",
  Google: "AIza|GOCSPX-|ya29\\.",
  Grafana: "glsa_",
  Groq: "gsk_",
  Heroku: "HRKU-",
  "Hugging Face": "hf_|api_org_",
  "JSON Web Token": "eyJ[\\w-]{8,512}\\.",
  LangSmith: "lsv2_",
  Linear: "lin_(?:api|oauth)_",
  Netlify: "nfp_",
  "New Relic": "NR(?:AK|II)-",
  Notion: "ntn_|secret_",
  npm: "npm_",
  Perplexity: "pplx-",
  Pinecone: "pcsk_",
  PlanetScale: "pscale_",
  Postman: "PMAK-",
  Pulumi: "pul-",
  PyPI: "pypi-",
  Replicate: "r8_",
  RubyGems: "rubygems_",
  SendGrid: "SG\\.",
  Sendinblue: "xkeysib-",
  Sentry: "sntryu_",
  Shopify: "shp(?:at|ca|pa|ss)_",
  Slack: "xox[abeoprs][.-]|xapp-",
  Sourcegraph: "sgp_",
  Square: "sq0(?:atp|csp)-",
  Stripe: "[rs]k_(?:live|test|prod)_|whsec_",
  Supabase: "sbp_|sb_secret_",
  Tailscale: "tskey-",
  Tavily: "tvly-",
  Telegram: "(?:bot)?\\d{8,10}:AA",
  Terraform: "atlasv1\\.",
  Twilio: "SK(?=[0-9a-f]{32})",
  Vault: "hv[bsr]\\.",
  Vercel: "vc[aikpr]_",
  xAI: "xai-",
};

/** Only these hold slashes. After any other token a slash starts a path, which must show. */
const PREFIXES_WITH_SLASHES = {
  "1Password": "ops_(?=eyJ)",
  Bedrock: "ABSK|bedrock-api-key-",
  Fly: "fm[12][ar]?_",
  Grafana: "glc_",
  Sentry: "sntrys_",
  Slack: "hooks\\.slack\\.com/(?:services|workflows|triggers)/",
};

/** A token starts a word, or follows an escape such as `\n`. */
const tokenOf = (prefixes: object, rest: RegExp) =>
  new RegExp(`(?<![A-Za-z0-9](?<!\\\\[nrt]))(${Object.values(prefixes).join("|")})(${rest.source})`, "g");
const TOKENS = [tokenOf(PREFIXES_WITH_SLASHES, /[\w+/=-]{16,}/), tokenOf(PREFIXES, /[\w+=.-]{15,}[\w=-]/)];

/** The prefix stays, since it says what kind of credential was there. */
export function withoutTokens(text: string): string {
  const masked = (whole: string, prefix: string, rest: string) =>
    looksGenerated(rest) ? `${prefix}***` : whole;
  return TOKENS.reduce((safe, token) => safe.replace(token, masked), text);
}

/** Tells a random string from a name such as `npm_config_cache` or `sk-learn-example-notebook`. */
export function looksGenerated(text: string): boolean {
  const isUuid = /[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-/i.test(text);
  const isRandom = (run: string) => run.length >= 24 || /\d[A-Za-z]|[A-Z]{3}|\d{6}/.test(run);
  return isUuid || (text.match(/[A-Za-z0-9+/]{12,}/g) ?? []).some(isRandom);
}
