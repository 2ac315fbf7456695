//! Makes a bucket's client from the usual variables and from Hadoop's settings.

use std::sync::Arc;
use std::time::Duration;

use firesteel_engine::{Error, ErrorKind, Result, text_variables};
use object_store::RetryConfig;
use object_store::aws::AmazonS3Builder;
use object_store::azure::MicrosoftAzureBuilder;
use object_store::gcp::GoogleCloudStorageBuilder;

use super::{Options, Store};

/// A request that fails in passing is repeated for up to this long.
const RETRY_TIME: Duration = Duration::from_secs(30);

/// Hadoop's names after `fs.s3a.`, and the variables that mean the same.
const S3A_NAMES: [(&str, &str); 6] = [
    ("access.key", "AWS_ACCESS_KEY_ID"),
    ("secret.key", "AWS_SECRET_ACCESS_KEY"),
    ("session.token", "AWS_SESSION_TOKEN"),
    ("endpoint", "AWS_ENDPOINT_URL_S3"),
    ("endpoint.region", "AWS_REGION"),
    ("requester.pays.enabled", "AWS_REQUEST_PAYER"),
];

fn invalid(message: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::InvalidArgument, message)
}

/// Applies those of the variables that start with `prefix` and that a builder knows.
fn configure<B, K: std::str::FromStr>(
    builder: B,
    variables: &Options,
    prefix: &str,
    set: impl Fn(B, K, &str) -> B,
) -> B {
    let own = variables.iter().filter(|(name, _)| name.starts_with(prefix));
    own.fold(builder, |builder, (name, value)| match name.to_ascii_lowercase().parse() {
        Ok(key) => set(builder, key, value),
        Err(_) => builder,
    })
}

/// `options` are the driver's. They go on top of this process's own variables.
pub(super) fn connect(scheme: &str, bucket: &str, options: &Options) -> Result<Arc<dyn Store>> {
    if bucket.contains(':') {
        return Err(invalid("a bucket's name cannot hold a password or a port")
            .hint("give credentials and the endpoint in variables or settings"));
    }
    let variables: Options =
        text_variables().chain(options.clone()).filter(|(_, value)| !value.is_empty()).collect();
    let (url, retry) = (
        format!("{scheme}://{bucket}"),
        RetryConfig { retry_timeout: RETRY_TIME, ..RetryConfig::default() },
    );
    let store: object_store::Result<Arc<dyn Store>> = match scheme {
        "gs" => configure(GoogleCloudStorageBuilder::new(), &variables, "GOOGLE_", |b, k, v| {
            b.with_config(k, v)
        })
        .with_url(&url)
        .with_retry(retry)
        .build()
        .map(|store| Arc::new(store) as _),
        "abfs" | "abfss" => {
            configure(MicrosoftAzureBuilder::new(), &variables, "AZURE_", |b, k, v| {
                b.with_config(k, v)
            })
            .with_url(&url)
            .with_retry(retry)
            .build()
            .map(|store| Arc::new(store) as _)
        }
        _ => configure(AmazonS3Builder::new(), &for_s3(bucket, variables)?, "AWS_", |b, k, v| {
            b.with_config(k, v)
        })
        .with_bucket_name(bucket)
        .with_retry(retry)
        .build()
        .map(|store| Arc::new(store) as _),
    };
    store.map_err(|error| invalid(format!("cannot use {url}: {error}")))
}

/// The `AWS_` variables, with Hadoop's settings for this bucket put in their terms.
fn for_s3(bucket: &str, mut variables: Options) -> Result<Options> {
    let all = variables.clone();
    let hadoop = |name: &str| {
        [format!("fs.s3a.bucket.{bucket}.{name}"), format!("fs.s3a.{name}")]
            .iter()
            .find_map(|name| all.get(name))
    };
    if hadoop("access.key").is_some() {
        variables.remove("AWS_SESSION_TOKEN");
    }
    let mut set = |name: &str, value: &str| _ = variables.insert(name.to_owned(), value.to_owned());
    for (name, variable) in S3A_NAMES {
        hadoop(name).inspect(|value| set(variable, value));
    }
    let endpoint =
        hadoop("endpoint").or(["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"]
            .iter()
            .find_map(|name| all.get(*name)));
    if let Some(endpoint) = endpoint {
        let scheme = if hadoop("connection.ssl.enabled").is_some_and(|on| on == "false") {
            "http"
        } else {
            "https"
        };
        let endpoint = if endpoint.contains("://") {
            endpoint.clone()
        } else {
            format!("{scheme}://{endpoint}")
        };
        set("AWS_ALLOW_HTTP", &endpoint.starts_with("http://").to_string());
        set("AWS_ENDPOINT_URL_S3", &endpoint);
    }
    let key = hadoop("encryption.key").or(hadoop("server-side-encryption.key"));
    if let Some(algorithm) =
        hadoop("encryption.algorithm").or(hadoop("server-side-encryption-algorithm"))
    {
        let (kind, key_variable) = match algorithm.as_str() {
            "AES256" => ("AES256", None),
            "SSE-KMS" => ("aws:kms", Some("AWS_SSE_KMS_KEY_ID")),
            "DSSE-KMS" => ("aws:kms:dsse", Some("AWS_SSE_KMS_KEY_ID")),
            "SSE-C" => ("sse-c", Some("AWS_SSE_CUSTOMER_KEY_BASE64")),
            other => {
                return Err(invalid(format!("the encryption {other} of fs.s3a is not supported"))
                    .hint("use AES256, SSE-KMS, DSSE-KMS or SSE-C"));
            }
        };
        set("AWS_SERVER_SIDE_ENCRYPTION", kind);
        key_variable.zip(key).inspect(|(variable, key)| set(variable, key));
    }
    if hadoop("assumed.role.arn").is_some() {
        return Err(invalid("fs.s3a.assumed.role.arn is not supported")
            .hint("pass the role's temporary credentials"));
    }
    if hadoop("aws.credentials.provider")
        .is_some_and(|class| class.ends_with("AnonymousAWSCredentialsProvider"))
    {
        set("AWS_SKIP_SIGNATURE", "true");
    }
    check_credentials(bucket, &variables).map(|()| variables)
}

/// With none, the library would ask the cloud's metadata service, whatever the user has said.
fn check_credentials(bucket: &str, variables: &Options) -> Result<()> {
    let is_true =
        |name: &str| variables.get(name).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let has = |name: &str| variables.contains_key(name);
    let sources = ["AWS_ACCESS_KEY_ID", "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI"];
    let pairs = [
        ["AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN"],
        ["AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"],
    ];
    let has_some = is_true("AWS_SKIP_SIGNATURE")
        || sources.into_iter().any(has)
        || pairs.into_iter().any(|pair| pair.into_iter().all(has));
    if has_some || !is_true("AWS_EC2_METADATA_DISABLED") && !has("AWS_PROFILE") {
        return Ok(());
    }
    Err(invalid(format!("there are no credentials for the bucket {bucket}")).hint(
        "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; for a profile, run \
         eval \"$(aws configure export-credentials --format env)\"",
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translate(options: &[(&str, &str)]) -> Result<Options> {
        for_s3("logs", options.iter().map(|&(name, value)| (name.into(), value.into())).collect())
    }

    #[test]
    fn a_buckets_own_settings_win_over_general_ones_and_those_over_variables() {
        let variables = translate(&[
            ("AWS_ACCESS_KEY_ID", "variable"),
            ("AWS_SESSION_TOKEN", "of that other key"),
            ("fs.s3a.access.key", "general"),
            ("fs.s3a.endpoint", "general.example"),
            ("fs.s3a.bucket.logs.endpoint", "own.example:9000"),
            ("fs.s3a.bucket.other.access.key", "another bucket's"),
        ])
        .unwrap();
        assert_eq!(variables["AWS_ACCESS_KEY_ID"], "general");
        assert_eq!(variables["AWS_ENDPOINT_URL_S3"], "https://own.example:9000");
        assert!(
            variables["AWS_ALLOW_HTTP"] == "false" && !variables.contains_key("AWS_SESSION_TOKEN")
        );
    }

    #[test]
    fn a_protection_or_a_source_of_credentials_that_is_not_given_is_refused() {
        for refused in [
            ("fs.s3a.encryption.algorithm", "CSE-KMS"),
            ("AWS_PROFILE", "work"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ] {
            assert!(translate(&[refused]).is_err());
        }
    }
}
