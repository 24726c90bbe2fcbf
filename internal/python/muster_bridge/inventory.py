"""Inventory and vars plugins."""

from __future__ import annotations

from typing import Any

from ansible import constants
from ansible.errors import AnsibleError
from ansible.inventory.data import InventoryData
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.plugins.loader import inventory_loader
from ansible.vars.plugins import get_vars_from_path

from .session import Session


def parse(session: Session, plugin: str, source: str, known: dict[str, Any]) -> dict[str, Any] | None:
    """Return the hosts and groups that a plugin finds in a source, or None if it does not take that source."""
    reader = inventory_loader.get(plugin)
    if reader is None:
        raise AnsibleError(f"unknown inventory plugin '{plugin}'")
    if not reader.verify_file(source):
        return None
    found = seeded(known)
    reader.parse(found, session.loader, source, cache=True)
    if getattr(reader, "_cache", None):
        reader.update_cache_if_changed()
    for group in found.groups.values():
        if group.priority != 1:
            group.vars["ansible_group_priority"] = group.priority
    return {
        "hosts": {name: news(host.vars, known["hosts"].get(name, {})) for name, host in found.hosts.items()},
        "groups": {
            name: {
                "vars": news(group.vars, known["groups"].get(name, {}).get("vars", {})),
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


def news(variables: dict[str, Any], before: dict[str, Any]) -> dict[str, Any]:
    """Return the variables that the plugin has set. The rest stay in muster as they are, encrypted ones too."""
    return {
        name: item
        for name, item in variables.items()
        if (name not in before or before[name] is not item) and name not in ("inventory_file", "inventory_dir")
    }


def entity_vars(session: Session, path: str, name: str, group: bool) -> object:
    """Return what the vars plugins say of a host or a group, but for host_group_vars, which muster has itself."""
    constants.VARIABLE_PLUGINS_ENABLED = [p for p in constants.VARIABLE_PLUGINS_ENABLED if not p.endswith("host_group_vars")]
    entities = [Group(name) if group else Host(name)]
    return [get_vars_from_path(session.loader, path, entities, stage) for stage in ("inventory", "task")]
