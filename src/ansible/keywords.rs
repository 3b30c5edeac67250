//! The words that Ansible keeps for itself in a task and in a role's mention.

/// The keys of a task that name no module, besides those that start with `with_`.
const TASK_KEYWORDS: &str = "\
    action always_run any_errors_fatal args async become become_exe become_flags become_method \
    become_user changed_when check_mode collections connection debugger delay delegate_facts \
    delegate_to diff environment failed_when ignore_errors ignore_unreachable listen local_action \
    loop loop_control module_defaults name no_log notify poll port register remote_user retries \
    run_once static sudo sudo_user tags throttle timeout until vars when";

/// The keys of a role's mention that are no parameters of the role.
const ROLE_KEYWORDS: &str = "\
    any_errors_fatal become become_exe become_flags become_method become_user check_mode \
    collections connection debugger delegate_facts delegate_to diff environment ignore_errors \
    ignore_unreachable module_defaults name no_log port remote_user role run_once tags throttle \
    timeout vars when";

pub fn is_task_keyword(key: &str) -> bool {
    key.starts_with("with_") || TASK_KEYWORDS.split(' ').any(|keyword| keyword == key)
}

pub fn is_role_keyword(key: &str) -> bool {
    ROLE_KEYWORDS.split(' ').any(|keyword| keyword == key)
}
