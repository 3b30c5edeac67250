//! `nodegroups`: the names of the minion's groups, as a list under one key.

use super::{Call, Result, entries_of, nested};
use crate::salt::merge::PillarPart;
use crate::value::{Key, Source, Text, Value};

pub fn ask(call: &mut Call) -> Result<PillarPart> {
    let key = call.arguments(&["pillar_name"])?.given("pillar_name").and_then(Key::from_value);
    let source = Source::named("nodegroups");
    let names = of_minion(call, |_| true)
        .into_iter()
        .map(|name| Value::text(name, source.whole()))
        .collect();
    let key = key.unwrap_or_else(|| "nodegroups".into());
    let data = entries_of(&nested([key], Value::list(names, source.whole())));
    call.layer(source, &data);
    Ok(PillarPart::new(data))
}

/// Those of the `wanted` groups that the minion is in. One that cannot be decided is a gap.
pub fn of_minion(call: &mut Call, wanted: impl Fn(&str) -> bool) -> Vec<Text> {
    let master = call.master;
    let mut groups = Vec::new();
    for name in master.nodegroups.names().filter(|name| wanted(name)) {
        match call.is_targeted(&master.nodegroups.written(name)) {
            Ok(true) => groups.push(name.into()),
            Ok(false) => {}
            Err(error) => call.fail_in_part(error),
        }
    }
    groups
}
