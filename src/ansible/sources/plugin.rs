//! Inventory plugins in Python, which an installed `ansible-inventory` runs for us.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::{Reader, Refusal, Setup};
use crate::ansible::inventory::safe_group_name;
use crate::ansible::vault::Keyring;
use crate::diagnostic::Diagnostic;
use crate::outside::{Failure, Interaction, Program, folder_for};
use crate::value::{Key, Kind, Map, Value};

/// The secrets that a plugin's file holds or names. What the plugin prints of them is in the clear.
struct Secrets<'a> {
    keyring: &'a Keyring,
    texts: Vec<String>,
    /// The variables that `compose` makes from a secret extra variable.
    composed: Vec<Key>,
}

impl Reader<'_> {
    pub(super) fn plugin(&mut self, path: &Path) -> Result<(), Refusal> {
        let file = self.setup.loader.files.source(path);
        let text = self.bytes(path)?;
        let program = self
            .setup
            .listing_program(path)
            .map_err(|failure| failure.at(file.whole()).cannot_know())?;
        let listing = self.ask(&program, file, None)?;
        let secrets = Secrets::of(self.setup, path, &String::from_utf8_lossy(&text));

        let mut is_left_out = false;
        let mut may_show = |name: &str| {
            let may_show = self.setup.options.has("reveal") || !secrets.are_in_name(name);
            is_left_out |= !may_show;
            may_show
        };
        let mut groups = Map::default();
        for (name, body) in listing.as_map().into_iter().flat_map(|listing| listing.iter()) {
            match name.text().as_ref() {
                "_meta" => groups.insert(name.clone(), secrets.guard_meta(body)),
                // It lists groups without a parent under `all`, which for us is settled after the last source.
                "all" => groups.insert(name.clone(), secrets.guard_group(body, &mut |_| false)),
                other if may_show(other) => {
                    groups.insert(name.clone(), secrets.guard_group(body, &mut may_show))
                }
                _ => None,
            };
        }
        if is_left_out {
            let gap = Diagnostic::at(
                file.whole(),
                "hosts or groups that are named after a secret are left out",
            );
            self.cx.gap(gap.with_help("--reveal shows them").cannot_know());
        }
        self.groups(&Value::map(groups, file.whole()))?;
        Ok(())
    }
}

impl Setup<'_> {
    /// `--export` keeps variables on their groups. The vars plugins are off, since the project's
    /// `group_vars` are ours to read and to explain. Paths are relative, so that they also hold in
    /// the copy of another revision.
    fn listing_program(&self, path: &Path) -> Result<Program, Failure> {
        let files = &self.loader.files;
        // On its own stdout, Ansible writes `$REDACTED$` for each piece of text that equals a secret.
        let mut program = Program::in_project("ansible-inventory", files)
            .arguments(["--list", "--export", "--output", "/dev/stdout", "--inventory"])
            .arguments([files.absolute(path)])
            .arguments(["--playbook-dir"])
            .arguments([files.absolute(self.playbook_dir)])
            .interaction(Interaction::MayAsk)
            .variable("ANSIBLE_VARS_ENABLED", "")
            .variable("ANSIBLE_INVENTORY_UNPARSED_FAILED", "true")
            .variable("ANSIBLE_INVENTORY_CACHE", "false")
            .variable("ANSIBLE_ASK_VAULT_PASS", "false")
            .depending_on(files, path);
        if let Some(config) = &self.config.file {
            program = program.variable("ANSIBLE_CONFIG", config).depending_on(files, config);
        }
        for (variable, value) in &self.config.table_variables {
            program = program.variable(variable, value);
        }
        let typed = self.options.all("extra-vars").iter().filter(|text| !text.is_empty());
        for (text, read) in typed.zip(self.extra_vars) {
            let file = read.source.name();
            program = match text.starts_with('@') {
                true => program
                    .arguments([format!("--extra-vars=@{file}")])
                    .depending_on(files, file.as_str()),
                false => program.arguments([format!("--extra-vars={text}")]),
            };
        }
        Ok(self
            .with_passwords(program)?
            .shown_as(format!("ansible-inventory --list -i {}", files.source(path))))
    }

    /// Hands over the passwords that are gathered already, so that no pipe is read and no question
    /// is asked twice. Each goes in the environment, from where a script prints it: it is neither
    /// on disk nor among the arguments, which other users can see.
    fn with_passwords(&self, mut program: Program) -> Result<Program, Failure> {
        let count = self.loader.keyring.passwords().len();
        if count == 0 || !self.outside.consent().exec {
            return Ok(program);
        }
        let variable = |number: usize| format!("WHOWINS_VAULT_PASSWORD_{number}");
        let script = |folder: &Path, number: usize| folder.join(format!("password-{number}"));
        let folder = folder_for(&("vault passwords", count), |folder| {
            for number in 0..count {
                fs::write(
                    script(folder, number),
                    format!("#!/bin/sh\nprintf %s \"${}\"\n", variable(number)),
                )?;
                fs::set_permissions(script(folder, number), Permissions::from_mode(0o700))?;
            }
            Ok(())
        })?;
        let mut identities = Vec::new();
        for (number, (label, password)) in self.loader.keyring.passwords().enumerate() {
            identities.push(format!("{label}@{}", script(&folder, number).display()));
            program = program.variable(&variable(number), OsStr::from_bytes(password));
        }
        // The environment can replace the configured password file, but not unset it.
        if self.config.vault_password_file.is_some() {
            program = program.variable("ANSIBLE_VAULT_PASSWORD_FILE", script(&folder, count - 1));
        }
        Ok(program.variable("ANSIBLE_VAULT_IDENTITY_LIST", identities.join(",")))
    }
}

impl<'a> Secrets<'a> {
    /// `text` is that of the plugin's file at `path`.
    fn of(setup: Setup<'a>, path: &Path, text: &str) -> Self {
        let loader = setup.loader;
        let settings =
            loader.document(path).ok().and_then(|document| document.contents.as_map().cloned());
        let settings = loader.unlock(settings.unwrap_or_default());
        let mut secrets =
            Self { keyring: &loader.keyring, texts: Vec::new(), composed: Vec::new() };
        for value in settings.values() {
            secrets.add(value);
        }
        for extra in setup.extra_vars.iter().filter_map(|file| file.data()) {
            for (name, value) in
                loader.unlock(extra.clone()).iter().filter(|(_, value)| value.has_secret())
            {
                let name = name.text();
                if !text.contains(name.as_ref()) {
                    continue;
                }
                secrets.add(value);
                let composed = settings
                    .get("compose")
                    .and_then(Value::as_map)
                    .into_iter()
                    .flat_map(|it| it.iter());
                let uses_it = |expression: &Value| {
                    expression.as_str().is_some_and(|it| it.contains(name.as_ref()))
                };
                secrets
                    .composed
                    .extend(composed.filter(|(_, it)| uses_it(it)).map(|(key, _)| key.clone()));
            }
        }
        secrets
    }

    fn add(&mut self, value: &Value) {
        if let Kind::Secret(inner) = &value.kind {
            let text = inner.as_str().map(str::trim).filter(|text| !text.is_empty());
            self.texts.extend(text.map(str::to_owned));
        }
        for child in value.children() {
            self.add(child);
        }
    }

    /// A group's name has `_` in place of some letters.
    fn are_in_name(&self, name: &str) -> bool {
        self.texts
            .iter()
            .any(|secret| name.contains(secret) || name.contains(&safe_group_name(secret)))
    }

    /// A group's variables, and those of its hosts and children that may be shown.
    fn guard_group(&self, body: &Value, may_show: &mut dyn FnMut(&str) -> bool) -> Value {
        let mut guarded = Map::default();
        for section in ["hosts", "children"] {
            let names = body.get(section).into_iter().flat_map(Value::children);
            // Since 2.19, a name that was a `!vault` value is printed as its ciphertext.
            let names = names.map(|name| self.keyring.open_value(name).exposed().clone());
            let shown = names.filter(|name| name.as_str().is_none_or(&mut *may_show));
            guarded.insert(section.into(), Value::list(shown.collect(), body.origin));
        }
        guarded.extend(
            body.get("vars").map(|variables| ("vars".into(), self.guard_variables(variables))),
        );
        Value::map(guarded, body.origin)
    }

    fn guard_meta(&self, meta: &Value) -> Value {
        let Some(hosts) = meta.get("hostvars").and_then(Value::as_map) else { return meta.clone() };
        let hosts: Map = hosts
            .iter()
            .map(|(host, variables)| (host.clone(), self.guard_variables(variables)))
            .collect();
        Value::map(
            Map::from_iter([("hostvars".into(), Value::map(hosts, meta.origin))]),
            meta.origin,
        )
    }

    fn guard_variables(&self, variables: &Value) -> Value {
        let has_secrets = !self.texts.is_empty() || !self.composed.is_empty();
        let Some(entries) = variables.as_map().filter(|_| has_secrets) else {
            return variables.clone();
        };
        let guard = |(name, value): (&Key, &Value)| {
            let is_composed = self.composed.contains(name);
            let holds_one = |text: &str| self.texts.iter().any(|secret| text.contains(secret));
            let guarded =
                value.map_scalars(&mut |scalar| match scalar.as_str().is_some_and(holds_one) {
                    true => scalar.clone().into_secret(),
                    false => scalar.clone(),
                });
            (name.clone(), if is_composed { value.with_secret_scalars() } else { guarded })
        };
        Value::map(entries.iter().map(guard).collect::<Map>(), variables.origin)
    }
}
