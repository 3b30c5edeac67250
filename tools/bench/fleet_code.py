"""Code for the made-up fleets: a role, module or formula for each service, with a package, a service and one file.

Three of the fifteen files name the node, and so differ on each.
"""

from fleets import SERVICES, SETTINGS, Files

PRINTED_SETTINGS = ["port", "user", "path", "workers", "retries"]
SERVICES_THAT_NAME_THE_NODE = SERVICES[:3]


def jinja_template(service: str, prefix: str, node: str) -> str:
    lines = [f"{setting} {{{{ {prefix}{setting} }}}}" for setting in PRINTED_SETTINGS]
    lines += [f"{{% for server in {prefix}servers %}}", "server {{ server }}", "{% endfor %}"]
    lines += [f"{{% if {prefix}enabled %}}", f"log {{{{ {prefix}level | upper }}}}", "{% endif %}"]
    if service in SERVICES_THAT_NAME_THE_NODE:
        lines.append(f"name {{{{ {node} }}}}")
    return text(lines)


def erb_template(service: str) -> str:
    lines = [f"{setting} <%= @{setting} %>" for setting in PRINTED_SETTINGS]
    lines += ["<% @servers.each do |server| -%>", "server <%= server %>", "<% end -%>"]
    lines += ["<% if @enabled -%>", "log <%= @level.upcase %>", "<% end -%>"]
    if service in SERVICES_THAT_NAME_THE_NODE:
        lines.append("name <%= @trusted['certname'] %>")
    return text(lines)


def roles() -> Files:
    play = ["- hosts: all", "  gather_facts: false", "  roles:", *(f"    - {name}" for name in SERVICES)]
    files = {"site.yml": text(play)}
    for name in SERVICES:
        handlers = [f"- name: Restart {name}", f"  service: {{name: {name}, state: restarted}}"]
        tasks = [
            f"- package: {{name: '{name}={{{{ {name}_version }}}}'}}",
            f"- template: {{src: {name}.conf.j2, dest: /etc/{name}.conf}}",
            f"  notify: Restart {name}",
            f"- service: {{name: {name}, state: started}}",
            f"  when: {name}_enabled",
        ]
        files[f"roles/{name}/defaults/main.yml"] = text([f"{name}_port: 1", f"{name}_retries: 3"])
        files[f"roles/{name}/templates/{name}.conf.j2"] = jinja_template(name, f"{name}_", "inventory_hostname")
        files[f"roles/{name}/handlers/main.yml"] = text(handlers)
        files[f"roles/{name}/tasks/main.yml"] = text(tasks)
    return files


def modules() -> Files:
    files = {"manifests/site.pp": text([f"include {name}" for name in SERVICES])}
    parameters = ", ".join(f"${setting}" for setting in SETTINGS)
    for name in SERVICES:
        manifest = [
            f"class {name} ({parameters}, $retries = 3) {{",
            f"  package {{ '{name}': ensure => $version }}",
            f"  -> file {{ '/etc/{name}.conf': content => template('{name}/conf.erb') }}",
            f"  ~> service {{ '{name}': enable => $enabled }}",
            "}",
        ]
        files[f"modules/{name}/templates/conf.erb"] = erb_template(name)
        files[f"modules/{name}/manifests/init.pp"] = text(manifest)
    return files


def formulas() -> Files:
    files = {
        "master": text(["pillar_roots:", "  base:", "    - pillar", "file_roots:", "  base:", "    - salt"]),
        "salt/top.sls": text(["base:", "  '*':", *(f"    - {name}" for name in SERVICES)]),
    }
    for name in SERVICES:
        branches = "{'prod': {'retries': 5}, 'default': {'retries': 3}}"
        overrides = ", ".join(f"'{setting}': pillar['{name}_{setting}']" for setting in SETTINGS)
        call = f"salt['grains.filter_by']({branches}, grain='stage', merge={{{overrides}}})"
        load = f"{{% from '{name}/map.jinja' import map with context -%}}"
        states = [
            f"{name}:",
            "  pkg.installed:",
            "    - version: '{{ map.version }}'",
            "  service.running:",
            "    - watch:",
            f"      - file: /etc/{name}.conf",
            f"/etc/{name}.conf:",
            "  file.managed:",
            f"    - source: salt://{name}/conf.jinja",
            "    - template: jinja",
        ]
        files[f"salt/{name}/map.jinja"] = text([f"{{% set map = {call} %}}"])
        files[f"salt/{name}/conf.jinja"] = text([load]) + jinja_template(name, "map.", "grains.id")
        files[f"salt/{name}/init.sls"] = text([load, *states])
    return files


def text(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)


CODE = {"ansible": roles, "hiera": modules, "salt": formulas}
