//! What the `store` setting names, and how to reach the server that takes writes.

use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::cluster::ClusterClient;
use redis::cluster_async::ClusterConnection;
use redis::sentinel::{Sentinel, SentinelNodeConnectionInfo};
use redis::{
    AsyncConnectionConfig, Client, Cmd, ConnectionAddr, ConnectionInfo, ErrorKind, FromRedisValue,
    IntoConnectionInfo, RedisResult, TlsMode,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(1);
/// Long after its caller has given up, a command's result still says whether it must be undone.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Address {
    /// A server, some nodes of a cluster, or sentinels.
    nodes: Vec<ConnectionInfo>,
    /// With sentinels, the service's name and how to log in to its primary.
    service: Option<(String, SentinelNodeConnectionInfo)>,
}

#[derive(Clone)]
pub(super) enum Connection {
    Server(MultiplexedConnection),
    Cluster(ClusterConnection),
}

impl Connection {
    pub(super) async fn query<T: FromRedisValue>(mut self, command: &Cmd) -> RedisResult<T> {
        match &mut self {
            Self::Server(server) => command.query_async(server).await,
            Self::Cluster(cluster) => command.query_async(cluster).await,
        }
    }
}

impl Address {
    /// Reads `redis[s][+sentinel]://[USER:PASSWORD@]HOST[,HOST…][/SERVICE][/DB]`. A URL parser takes
    /// one host, so the list is split first.
    pub(super) fn parse(url: &str) -> Option<Self> {
        let Some((scheme, rest)) = url.split_once("://") else {
            return Some(Self { nodes: vec![url.into_connection_info().ok()?], service: None });
        };
        let (authority, tail) = rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()));
        let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
        let each = |scheme: &str, login: &str, tail: &str| {
            let node = |host| format!("{scheme}://{login}{host}{tail}").into_connection_info().ok();
            hosts.split(',').map(node).collect::<Option<Vec<_>>>()
        };
        let scheme = scheme.to_ascii_lowercase();
        let Some(scheme) = scheme.strip_suffix("+sentinel") else {
            return Some(Self { nodes: each(&scheme, login, tail)?, service: None });
        };

        let (path, query) = tail.split_once('?').unwrap_or((tail, ""));
        let (service, database) =
            path.strip_prefix('/').map(|it| it.split_once('/').unwrap_or((it, "")))?;
        let primary = each(scheme, login, &format!("/{database}"))?.pop()?;
        let mut settings = SentinelNodeConnectionInfo::default()
            .set_redis_connection_info(primary.redis_settings().clone());
        if matches!(primary.addr(), ConnectionAddr::TcpTls { .. }) {
            settings = settings.set_tls_mode(TlsMode::Secure);
        }
        let sentinel_login = match query.strip_prefix("sentinel_password=") {
            Some(password) => format!(":{password}@"),
            None => query.is_empty().then(String::new)?,
        };
        let nodes = each(scheme, &sentinel_login, "")?;
        (!service.is_empty()).then(|| Self { nodes, service: Some((service.into(), settings)) })
    }

    pub(super) async fn connect(&self) -> RedisResult<Connection> {
        let mut result = Err((ErrorKind::Io, "no server answered in time").into());
        for node in &self.nodes {
            // One that is silent must not use up the time of the next.
            if let Ok(tried) =
                tokio::time::timeout(2 * CONNECT_TIMEOUT, self.connect_through(node)).await
            {
                result = tried;
            }
            if result.is_ok() {
                break;
            }
        }
        result
    }

    async fn connect_through(&self, node: &ConnectionInfo) -> RedisResult<Connection> {
        let client = match &self.service {
            Some((name, settings)) => {
                Sentinel::build(vec![node.clone()])?.async_master_for(name, Some(settings)).await?
            }
            None => Client::open(node.clone())?,
        };
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(CONNECT_TIMEOUT))
            .set_response_timeout(Some(RESPONSE_TIMEOUT));
        let mut server = client.get_multiplexed_async_connection_with_config(&config).await?;
        // A login that may not ask is taken to be for a single server.
        let info: String =
            redis::cmd("INFO").arg("cluster").query_async(&mut server).await.unwrap_or_default();
        if !info.contains("cluster_enabled:1") {
            return Ok(Connection::Server(server));
        }
        let cluster = ClusterClient::builder(self.nodes.clone())
            .connection_timeout(CONNECT_TIMEOUT)
            .response_timeout(RESPONSE_TIMEOUT)
            .retries(3)
            .min_retry_wait(20)
            .max_retry_wait(200);
        Ok(Connection::Cluster(cluster.build()?.get_async_connection().await?))
    }
}
