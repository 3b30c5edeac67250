//! The options that say where Consul or etcd is: `consul.host` and the like, under a name or at the
//! top.

use super::{Call, Result, cannot_know};
use crate::python;
use crate::value::{Map, Value};

pub struct Profile<'a> {
    options: &'a Map,
    server: &'static str,
}

impl<'a> Profile<'a> {
    /// The profile of this name, or without a name the options at the top. A missing profile is an
    /// error: Salt would go to its default address, which here is the wrong machine.
    pub fn of(call: &Call<'a>, server: &'static str, name: Option<&str>) -> Result<Self> {
        let Some(name) = name else {
            // Asking for each option fails if it is not known.
            let prefix = format!("{server}.");
            for name in call.master.options.keys().filter(|name| name.text().starts_with(&prefix)) {
                call.option(&name.text())?;
            }
            return Ok(Self { options: &call.master.options, server });
        };
        match call.option(name)?.and_then(Value::as_map) {
            Some(options) => Ok(Self { options, server }),
            None => cannot_know(format!("the master's configuration has no profile {name}")),
        }
    }

    /// An option, unless it is missing, empty or false.
    pub fn get(&self, name: &str) -> Option<&'a Value> {
        self.options
            .get(format!("{}.{name}", self.server).as_str())
            .filter(|value| python::is_true(value))
    }

    pub fn is_turned_off(&self, name: &str) -> bool {
        self.options
            .get(format!("{}.{name}", self.server).as_str())
            .is_some_and(|value| !python::is_true(value))
    }

    /// `host:port`
    pub fn address(&self, default_port: u16) -> String {
        let host = self.get("host").map_or("127.0.0.1".into(), python::text);
        format!("{host}:{}", self.get("port").map_or(default_port.to_string().into(), python::text))
    }
}
