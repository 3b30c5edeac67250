//! Inventory plugins in Python, which an installed `ansible-inventory` runs for us.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::plugin_secrets::PluginSecrets;
use super::reader::{InventoryReader, SourceResult};
use crate::ansible::dialect::entries_of;
use crate::ansible::project::AnsibleProject;
use crate::diagnostic::Diagnostic;
use crate::outside::{Failure, Interaction, Program, folder_for};
use crate::value::{Map, Value};

impl InventoryReader<'_> {
    pub(super) fn read_with_ansible(&mut self, path: &Path) -> SourceResult<()> {
        let project = self.project;
        let file = project.files().source(path);
        let text = self.load_bytes(path)?;
        let program = listing_program(project, path)
            .map_err(|failure| failure.at(file.whole()).cannot_know())?;
        let listing = self.run_for_json(&program, file, None)?;
        let secrets = PluginSecrets::of(project, path, &String::from_utf8_lossy(&text));

        let mut is_left_out = false;
        let mut may_show = |name: &str| {
            let may_show = project.options().reveals_secrets || !secrets.are_in_name(name);
            is_left_out |= !may_show;
            may_show
        };
        let mut groups = Map::default();
        for (name, body) in entries_of(&listing) {
            let body = match name.text().as_ref() {
                "_meta" => secrets.protect_meta(body),
                // Ansible lists the groups without a parent under `all`. Here they are left out,
                // since a later source may yet give them one.
                "all" => secrets.protect_group(body, &mut |_| false),
                other if may_show(other) => secrets.protect_group(body, &mut may_show),
                _ => continue,
            };
            groups.insert(name.clone(), body);
        }
        if is_left_out {
            let message = "hosts or groups that are named after a secret are left out";
            let gap = Diagnostic::at(file.whole(), message);
            self.cx.gap(gap.with_help("--reveal shows them").cannot_know());
        }
        self.add_listing(&Value::map(groups, file.whole()))?;
        Ok(())
    }
}

/// Returns the command that lists one source. `--export` keeps variables on their groups. The
/// vars plugins are off, since the project's `group_vars` are ours to read and to explain.
fn listing_program(project: &AnsibleProject, path: &Path) -> Result<Program, Failure> {
    let files = project.files();
    // On its own stdout, Ansible writes `$REDACTED$` for each piece of text that equals a secret.
    let mut program = Program::in_project("ansible-inventory", files)
        .arguments(["--list", "--export", "--output", "/dev/stdout", "--inventory"])
        .arguments([files.absolute(path)])
        .arguments(["--playbook-dir"])
        .arguments([files.absolute(&project.playbook_dir().path)])
        .interaction(Interaction::MayAsk)
        .variable("ANSIBLE_VARS_ENABLED", "")
        .variable("ANSIBLE_INVENTORY_UNPARSED_FAILED", "true")
        .variable("ANSIBLE_INVENTORY_CACHE", "false")
        .variable("ANSIBLE_ASK_VAULT_PASS", "false")
        .depending_on(files, path);
    if let Some(config) = &project.config().file {
        program = program.variable("ANSIBLE_CONFIG", config).depending_on(files, config);
    }
    for (variable, value) in &project.config().table_variables {
        program = program.variable(variable, value);
    }
    for (text, read) in project.options().extra_vars.iter().zip(project.extra_vars()) {
        if text.starts_with('@') {
            let file = read.source.name();
            program = program
                .arguments([format!("--extra-vars=@{file}")])
                .depending_on(files, file.as_str());
        } else {
            program = program.arguments([format!("--extra-vars={text}")]);
        }
    }
    let shown = format!("ansible-inventory --list -i {}", files.source(path));
    Ok(with_passwords(project, program)?.shown_as(shown))
}

/// Hands over the passwords that are gathered already, so that no pipe is read and no question
/// is asked twice. Each goes in the environment, from where a script prints it: it is neither
/// on disk nor among the arguments, which other users can see.
fn with_passwords(project: &AnsibleProject, mut program: Program) -> Result<Program, Failure> {
    let count = project.loader().keyring().passwords().len();
    if count == 0 || !project.outside().consent().exec {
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
    for (number, (label, password)) in project.loader().keyring().passwords().enumerate() {
        identities.push(format!("{label}@{}", script(&folder, number).display()));
        program = program.variable(&variable(number), OsStr::from_bytes(password));
    }
    // The environment can replace the configured password file, but not unset it.
    if project.config().vault_password_file.is_some() {
        program = program.variable("ANSIBLE_VAULT_PASSWORD_FILE", script(&folder, count - 1));
    }
    Ok(program.variable("ANSIBLE_VAULT_IDENTITY_LIST", identities.join(",")))
}
