/** Credentials that can be told by their shape, wherever they stand. */

/**
 * How each issuer's tokens begin. Issuers change lengths far more often than prefixes, so one rule says what
 * may follow any of them. Add a prefix here, and an example to test/evidence/redact.test.ts.
 */
const PREFIXES = {
  Adobe: "p8e-",
  Age: "AGE-SECRET-KEY-",
  Airtable: "pat[A-Za-z0-9]{14}\\.",
  Alibaba: "LTAI",
  "Anthropic, OpenAI and those like them": "sk-",
  Artifactory: "AKCp|cmVmdGtu",
  Atlassian: "ATATT|ATBB",
  AWS: "AKIA|ASIA|ABIA|ACCA",
  Azure: "\\w{3}\\dQ~",
  Clojars: "CLOJARS_",
  Databricks: "dapi",
  DigitalOcean: "do[opr]_v1_",
  Discord: "discord(?:app)?\\.com/api/webhooks/\\d{1,20}/",
  Docker: "dckr_[op]at_",
  Doppler: "dp\\.(?:pt|st|sa|ct)\\.",
  Dynatrace: "dt0[cs]01\\.",
  EasyPost: "EZ[AT]K",
  Facebook: "EAA[CM]",
  Figma: "figd_",
  Flutterwave: "FLWSECK(?:_TEST)?-",
  Fly: "fo1_",
  GitHub: "gh[oprsu]_|github_pat_",
  GitLab: "gl(?:pat|ptt|rt|dt|ft|cbt|imt|oas|soat|ffct|agent)-|GR1348941",
  Google: "AIza|GOCSPX-|ya29\\.",
  Grafana: "glsa_|eyJrIjoi",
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
  OpenShift: "sha256~",
  Perplexity: "pplx-",
  Pinecone: "pcsk_",
  PlanetScale: "pscale_",
  Postman: "PMAK-",
  Prefect: "pn[bu]_",
  Pulumi: "pul-",
  PyPI: "pypi-",
  ReadMe: "rdme_",
  Replicate: "r8_",
  RubyGems: "rubygems_",
  SendGrid: "SG\\.",
  Sendinblue: "xkeysib-",
  Sentry: "sntryu_",
  Shippo: "shippo_(?:live|test)_",
  Shopify: "shp(?:at|ca|pa|ss)_",
  Slack: "xox[abeoprs][.-]|xapp-",
  Sourcegraph: "sgp_",
  Square: "sq0(?:atp|csp)-|EAAAE",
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
  new RegExp(`((?:\\b|\\\\[nrt])(?:${Object.values(prefixes).join("|")}))(${rest.source})`, "g");
const TOKENS = [tokenOf(PREFIXES_WITH_SLASHES, /[\w+/=-]{16,}/), tokenOf(PREFIXES, /[\w+=.~-]{15,}[\w=-]/)];

/** The prefix stays, since it says what kind of credential was there. */
export function withoutTokens(text: string): string {
  const masked = (whole: string, prefix: string, rest: string) =>
    looksGenerated(rest) ? `${prefix}***` : whole;
  return TOKENS.reduce((safe, token) => safe.replace(token, masked), text);
}

/** A random string changes between capitals, small letters and digits every two characters or so. */
const SHORTEST_MEAN_WORD = 3.3;

/** Tells a random string from a name such as `npm_config_cache` or `sk-learn-example-notebook`. */
export function looksGenerated(text: string): boolean {
  const words = text.match(/[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+/g) ?? [];
  return (
    /[A-Z0-9]{16}|[a-z0-9]{16}|\d{10}/.test(text) || words.join("").length < words.length * SHORTEST_MEAN_WORD
  );
}
