//! The key formats of well-known services. To add one, add a line.

use self::Alphabet::{Alphanumeric, Base32, Base64, Dollared, Dotted, Hex, Path, UrlSafe};
use self::Length::{AtLeast, Exactly};

/// A rule's name; its prefixes, split by spaces; what follows a prefix; and how much of it.
pub(crate) struct Format(
    pub(crate) &'static str,
    pub(crate) &'static str,
    pub(crate) Alphabet,
    pub(crate) Length,
);

#[derive(Clone, Copy)]
pub(crate) enum Length {
    Exactly(usize),
    AtLeast(usize),
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Alphabet {
    Hex,
    /// Capitals and digits.
    Base32,
    Alphanumeric,
    /// Letters, digits, `-` and `_`.
    UrlSafe,
    /// Letters, digits and `$`.
    Dollared,
    /// URL-safe characters, `.` and `~`.
    Dotted,
    /// URL-safe characters and `/`.
    Path,
    /// Either alphabet of RFC 4648, with padding.
    Base64,
}

impl Alphabet {
    pub(crate) fn has(self, c: char) -> bool {
        let marks = match self {
            Hex => return c.is_ascii_hexdigit(),
            Base32 => return c.is_ascii_uppercase() || c.is_ascii_digit(),
            Alphanumeric => "",
            UrlSafe => "-_",
            Dollared => "$",
            Dotted => "-_.~",
            Path => "-_/",
            Base64 => "-_+/=",
        };
        c.is_ascii_alphanumeric() || marks.contains(c)
    }
}

/// Where one prefix extends another, the longer is tried first.
#[rustfmt::skip]
pub(crate) const FORMATS: &[Format] = &[
    // Clouds and hosting
    Format("aws-access-key", "AKIA ASIA ABIA ACCA", Base32, Exactly(16)),
    Format("aws-bedrock-key", "ABSK bedrock-api-key-", Base64, AtLeast(100)),
    Format("google-api-key", "AIza", UrlSafe, AtLeast(35)),
    Format("google-oauth-secret", "GOCSPX-", UrlSafe, AtLeast(28)),
    Format("google-oauth-token", "ya29. 1//0", Dotted, AtLeast(40)),
    Format("alibaba-access-key", "LTAI", Alphanumeric, Exactly(20)),
    Format("tencent-secret-id", "AKID", Alphanumeric, Exactly(32)),
    Format("digitalocean-token", "dop_v1_ doo_v1_ dor_v1_", Hex, Exactly(64)),
    Format("databricks-token", "dapi", Hex, Exactly(32)),
    Format("fly-token", "fo1_ fm1r_ fm2_", Base64, AtLeast(40)),
    Format("heroku-key", "HRKU-", UrlSafe, AtLeast(36)),
    Format("netlify-token", "nfp_", Alphanumeric, AtLeast(36)),
    Format("planetscale-token", "pscale_tkn_ pscale_pw_ pscale_oauth_", UrlSafe, AtLeast(32)),
    Format("supabase-key", "sbp_ sb_secret_", UrlSafe, AtLeast(30)),
    Format("tailscale-key", "tskey-", UrlSafe, AtLeast(30)),
    Format("vault-token", "hvs. hvb. hvr.", UrlSafe, AtLeast(24)),
    Format("doppler-token", "dp.pt. dp.st. dp.ct. dp.sa.", Dotted, AtLeast(40)),
    Format("baluster-key", "blst_", Hex, Exactly(64)),
    Format("pulumi-token", "pul-", Hex, Exactly(40)),
    Format("1password-token", "ops_eyJ", Base64, AtLeast(60)),
    Format("age-secret-key", "AGE-SECRET-KEY-1", Base32, Exactly(58)),
    // Models
    Format("anthropic-key", "sk-ant-", UrlSafe, AtLeast(32)),
    Format("openai-key", "sk-proj- sk-svcacct- sk-admin- sk-None-", UrlSafe, AtLeast(32)),
    Format("openrouter-key", "sk-or-v1-", Hex, Exactly(64)),
    Format("model-api-key", "sk-", UrlSafe, AtLeast(32)),
    Format("hugging-face-token", "hf_ api_org_", Alphanumeric, AtLeast(34)),
    Format("groq-key", "gsk_", Alphanumeric, AtLeast(48)),
    Format("xai-key", "xai-", Alphanumeric, AtLeast(60)),
    Format("perplexity-key", "pplx-", Alphanumeric, AtLeast(48)),
    Format("replicate-token", "r8_", Alphanumeric, AtLeast(37)),
    Format("nvidia-key", "nvapi-", UrlSafe, AtLeast(60)),
    Format("pinecone-key", "pcsk_", UrlSafe, AtLeast(50)),
    Format("langsmith-key", "lsv2_pt_ lsv2_sk_", UrlSafe, AtLeast(40)),
    // Code hosting and packages
    Format("github-token", "ghp_ gho_ ghu_ ghs_ ghr_", Alphanumeric, AtLeast(36)),
    Format("github-token", "github_pat_", UrlSafe, AtLeast(60)),
    Format("gitlab-token", "glpat- gldt- glrt- glptt- glcbt- gloas- glft- glagent-", Dotted, AtLeast(20)),
    Format("atlassian-token", "ATATT3 ATCTT3", Base64, AtLeast(100)),
    Format("bitbucket-password", "ATBB", Alphanumeric, AtLeast(28)),
    Format("npm-token", "npm_", Alphanumeric, Exactly(36)),
    Format("pypi-token", "pypi-AgE", UrlSafe, AtLeast(50)),
    Format("rubygems-key", "rubygems_", Hex, Exactly(48)),
    Format("docker-token", "dckr_pat_ dckr_oat_", UrlSafe, AtLeast(27)),
    Format("circleci-token", "CCIPAT_", UrlSafe, AtLeast(40)),
    Format("sonar-token", "squ_ sqp_ sqa_", Hex, Exactly(40)),
    // Chat and mail
    Format("slack-token", "xoxb- xoxp- xoxa- xoxr- xoxs- xoxe- xoxc- xoxe.xoxp- xoxe.xoxb- xapp-", UrlSafe, AtLeast(24)),
    Format("slack-webhook", "hooks.slack.com/services/ hooks.slack.com/workflows/ hooks.slack.com/triggers/", Path, AtLeast(40)),
    Format("discord-webhook", "discord.com/api/webhooks/ discordapp.com/api/webhooks/", Path, AtLeast(70)),
    Format("twilio-key", "SK", Hex, Exactly(32)),
    Format("sendgrid-key", "SG.", Dotted, AtLeast(60)),
    Format("mailgun-key", "key-", Hex, Exactly(32)),
    Format("brevo-key", "xkeysib-", UrlSafe, AtLeast(64)),
    // Payments and commerce
    Format("stripe-key", "sk_live_ sk_test_ rk_live_ rk_test_", Alphanumeric, AtLeast(20)),
    Format("stripe-webhook-secret", "whsec_", Base64, AtLeast(32)),
    Format("square-token", "sq0atp- sq0csp-", UrlSafe, AtLeast(22)),
    Format("braintree-token", "access_token$production$", Dollared, AtLeast(49)),
    Format("shopify-token", "shpat_ shpca_ shppa_ shpss_", Hex, Exactly(32)),
    // Other services
    Format("grafana-token", "glsa_ glc_", Base64, AtLeast(32)),
    Format("linear-key", "lin_api_", Alphanumeric, AtLeast(40)),
    Format("new-relic-key", "NRAK-", Base32, Exactly(27)),
    Format("notion-token", "ntn_ secret_", Alphanumeric, AtLeast(43)),
    Format("postman-key", "PMAK-", UrlSafe, AtLeast(59)),
    Format("sentry-token", "sntrys_ sntryu_", Base64, AtLeast(60)),
];
