"""Inventory and vars plugins."""

from __future__ import annotations

from typing import Any

from ansible.errors import AnsibleError
from ansible.inventory.data import InventoryData
from ansible.plugins.loader import inventory_loader, vars_loader
from ansible.vars.plugins import _plugin_should_run, _prime_vars_loader

from .link import fingerprint, refuse
from .session import Session


def parse(session: Session, plugin: str, source: str, known: dict[str, Any]) -> dict[str, Any] | None:
    """Return the hosts and groups that a plugin finds in a source, or None if it does not take that source."""
    session.link.plugin = f"inventory {plugin}"
    session.run.extra_vars()
    reader = inventory_loader.get(plugin)
    if reader is None:
        raise AnsibleError(f"unknown inventory plugin '{plugin}'")
    if not reader.verify_file(source):
        return None
    found = seeded(known)
    hosts = {name: prints(host.vars) for name, host in found.hosts.items()}
    groups = {name: prints(group.vars) for name, group in found.groups.items()}
    reader.parse(found, session.loader, source, cache=True)
    if getattr(reader, "_cache", None):
        reader.update_cache_if_changed()
    check_kept(known, found)
    for group in found.groups.values():
        if group.priority != 1:
            group.vars["ansible_group_priority"] = group.priority
    return {
        "hosts": {name: news(host.vars, hosts.get(name, {})) for name, host in found.hosts.items()},
        "groups": {
            name: {
                "vars": news(group.vars, groups.get(name, {})),
                "hosts": [host.name for host in group.hosts],
                "children": [child.name for child in group.child_groups],
            }
            for name, group in found.groups.items()
        },
    }


def seeded(known: dict[str, Any]) -> InventoryData:
    """Return an inventory with what the earlier sources have added."""
    inventory = InventoryData()
    for name in known["groups"]:
        inventory.add_group(name)
    for name, variables in known["hosts"].items():
        inventory.add_host(name)
        inventory.hosts[name].vars.update(variables)
    for name, group in known["groups"].items():
        inventory.groups[name].vars.update(group["vars"])
        for child in group["children"]:
            inventory.add_child(name, child)
        for host in group["hosts"]:
            inventory.add_host(host, name)
    return inventory


def prints(variables: dict[str, Any]) -> dict[str, str]:
    return {name: fingerprint(item) for name, item in variables.items()}


def check_kept(known: dict[str, Any], found: InventoryData) -> None:
    """Stop the run if a plugin has taken away something that an earlier source gave."""
    for name in known["hosts"].keys() - found.hosts.keys():
        refuse(f"removed the host {name}")
    for name, group in known["groups"].items():
        if name not in found.groups:
            refuse(f"removed the group {name}")
        members = {member.name for member in (*found.groups[name].hosts, *found.groups[name].child_groups)}
        if name != "ungrouped" and not members.issuperset((*group["hosts"], *group["children"])):
            refuse(f"removed a member of the group {name}")


def news(variables: dict[str, Any], before: dict[str, str]) -> dict[str, Any]:
    """Return the variables that the plugin has set. The rest stay in muster as they are, encrypted ones too."""
    for name in before.keys() - variables.keys():
        refuse(f"removed the variable {name}")
    automatic = ("inventory_file", "inventory_dir")
    return {name: item for name, item in variables.items() if before.get(name) != fingerprint(item) and name not in automatic}


def entity_vars(session: Session, path: str, name: str, group: bool, stage: str) -> list[object]:
    """Return what each vars plugin says of a host or a group, the weakest first. None stands for host_group_vars."""
    session.link.plugin = "vars"
    session.run.extra_vars()
    if vars_loader._paths is None:
        _prime_vars_loader()
    inventory, answers = session.run.inventory, list[object]()
    for plugin in filter(None, map(vars_loader.get, list(vars_loader._plugin_instance_cache))):
        session.link.plugin = f"vars {plugin.ansible_name}"
        if plugin.ansible_name.removeprefix("ansible.builtin.") == "host_group_vars":
            answers.append(None)
        elif _plugin_should_run(plugin, stage):
            answers.append(plugin.get_vars(session.loader, path, [inventory.group(name) if group else inventory.host(name)]) or {})
    return answers
