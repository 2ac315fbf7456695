//! Where the driver listens, and by what name executors reach it.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use firesteel_engine::{Conf, LaunchPlan, Result};

/// A plan for so many executors with so many slots in all. `host` is the driver's address as the
/// cluster knows it, unless `spark.driver.host` is set.
///
/// ```
/// let plan = firesteel_cluster::plan(&Default::default(), 2, 8, "10.0.0.5")?;
/// assert_eq!((plan.host.as_str(), plan.bind), ("10.0.0.5", ([10, 0, 0, 5], 0).into()));
/// # Ok::<(), firesteel_engine::Error>(())
/// ```
pub fn plan(conf: &Conf, executors: u32, slots: u32, host: &str) -> Result<LaunchPlan> {
    let named = conf.get("spark.driver.host");
    let host = named.unwrap_or(host).trim_matches(['[', ']']);
    let own = host.parse::<IpAddr>().ok();
    let any = if let Some(IpAddr::V6(_)) = own {
        Ipv6Addr::UNSPECIFIED.into()
    } else {
        Ipv4Addr::UNSPECIFIED.into()
    };
    // An address that the user names may be a proxy's or a Service's, and not one of this host.
    let usual = own.filter(|own| named.is_none() || own.is_loopback()).unwrap_or(any);
    let bind =
        conf.parsed("spark.driver.bindAddress", "an IP address", |text| text.parse().ok())?;
    let port = conf.parsed("spark.driver.port", "a port's number", |text| text.parse().ok())?;
    Ok(LaunchPlan {
        executors,
        is_by_hand: false,
        slots: Some(slots),
        bind: SocketAddr::new(bind.unwrap_or(usual), port.unwrap_or(0)),
        host: if host.contains(':') { format!("[{host}]") } else { host.to_owned() },
    })
}
