"""The run's inventory and variables, as callbacks and vars plugins see them. What they change goes back to muster."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ansible.inventory.data import InventoryData
from ansible.inventory.group import Group
from ansible.inventory.host import Host
from ansible.inventory.manager import InventoryManager
from ansible.parsing.dataloader import DataLoader
from ansible.utils.vars import load_extra_vars
from ansible.vars.manager import VariableManager

from .link import Link, encode, fingerprint, refuse


class Variables:
    """One of muster's dicts of variables. It is fetched when it is read, and compared afterwards to find the changes."""

    def __init__(self, run: Run, of: str, name: str = "") -> None:
        self._run, self._which = run, {"of": of, "name": name}
        self._version: int | None = None
        self._before: dict[str, str] = {}
        self.data: dict[str, Any] = {}

    def get(self) -> dict[str, Any]:
        if self._version != self._run.version:
            self.send()
            self._version, fresh = self._run.version, self._run.link.ask("read", **self._which)
            self._before = {name: fingerprint(item) for name, item in fresh.items()}
            self.data.clear()
            self.data.update(fresh)
        self._run.uses += 1
        self._run.touched.add(self)
        self._run.shared.add(self)
        return self.data

    def replace(self, replacement: dict[str, Any]) -> None:
        data, replacement = self.get(), dict(replacement)
        data.clear()
        data.update(replacement)

    def send(self) -> None:
        before, self._before = self._before, {name: fingerprint(item) for name, item in self.data.items()}
        if before != self._before:
            changed = {name: self.data[name] for name in self.data if before.get(name) != self._before[name]}
            self._run.write(**self._which, variables=changed, removed=[name for name in before if name not in self.data])


class Run:
    def __init__(self, link: Link, loader: DataLoader) -> None:
        self.link, self.loader, self.version = link, loader, 0
        # The variables that a plugin has read since they were last sent, and all that it may still hold.
        self.touched: set[Variables] = set()
        self.shared: set[Variables] = set()
        # How often a plugin has turned to the run.
        self.uses = 0
        self.extra = Variables(self, "extra")
        self.inventory = Inventory(self)
        self.manager = Manager(self)

    def extra_vars(self) -> dict[str, Any]:
        """Return the extra variables, in the dict that Ansible's own functions give too."""
        load_extra_vars.extra_vars = self.extra.get()
        return self.extra.data

    def send(self, everything: bool = False) -> None:
        touched, self.touched = self.touched, set()
        for variables in list(self.shared if everything else touched):
            variables.send()

    def ask(self, question: str, **details: object) -> Any:
        self.send()
        self.uses += 1
        return self.link.ask(question, **details)

    def write(self, of: str, name: str, variables: dict[str, Any], removed: list[str] | None = None) -> None:
        try:
            sealed = encode(variables, sealed=True)
        except Exception:
            refuse("set a variable to an object that is not data")
        self.link.ask("write", of=of, name=name, variables=sealed, removed=removed or [])


class Entity:
    """What a host and a group have in common."""

    def __init__(self, run: Run, of: str, name: str) -> None:
        self._run, self._variables, self.name, self._uuid = run, Variables(run, of, name), name, f"{of} {name}"

    @property
    def vars(self) -> dict[str, Any]:
        return self._variables.get()

    @vars.setter
    def vars(self, replacement: dict[str, Any]) -> None:
        self._variables.replace(replacement)


class Members(list[Any]):
    """A list that tells of the inventory, and is not part of it."""

    def _refuse(self, *args: object) -> Any:
        refuse("changed a list of hosts or groups in place")

    append = extend = insert = remove = pop = clear = __setitem__ = __delitem__ = __iadd__ = _refuse


class Index(dict[str, Any]):
    """Likewise a dict."""

    pop = popitem = clear = update = setdefault = __setitem__ = __delitem__ = Members._refuse  # type: ignore[assignment]


def fixed(read: Callable[[Any], Any], what: str) -> Any:
    return property(read, lambda *_: refuse(f"changed {what}"))


class ProxyHost(Entity, Host):
    def __init__(self, run: Run, name: str) -> None:
        super().__init__(run, "host", name)

    address = fixed(lambda self: self.name, "host.address")
    implicit = fixed(lambda self: self._run.ask("host", name=self.name)["implicit"], "host.implicit")
    groups = fixed(lambda self: Members(map(self._run.inventory.group, self._run.ask("host", name=self.name)["groups"])), "host.groups")


class ProxyGroup(Entity, Group):
    def __init__(self, run: Run, name: str) -> None:
        super().__init__(run, "group", name)

    def _field(self, field: str) -> Any:
        return self._run.ask("group", name=self.name, field=field)

    hosts = fixed(lambda self: Members(map(self._run.inventory.host, self._field("own"))), "group.hosts")
    child_groups = fixed(lambda self: Members(map(self._run.inventory.group, self._field("children"))), "group.child_groups")
    parent_groups = fixed(lambda self: Members(map(self._run.inventory.group, self._field("parents"))), "group.parent_groups")
    depth = fixed(lambda self: self._field("depth"), "group.depth")
    host_names = fixed(lambda self: set(self._field("own")), "group.host_names")

    @property
    def priority(self) -> int:
        return int(self._field("priority"))

    @priority.setter
    def priority(self, priority: int) -> None:
        self._run.ask("priority", name=self.name, priority=priority)

    def get_hosts(self) -> list[Host]:
        return [self._run.inventory.host(name) for name in self._field("hosts")]

    def add_host(self, host: Host) -> bool:
        return self._run.inventory.add_child(self.name, host.name)

    def add_child_group(self, group: Group) -> bool:
        return self._run.inventory.add_child(self.name, group.name)

    def clear_hosts_cache(self) -> None:
        pass


class StandIn:
    """Stands for objects of Ansible's, without being one."""

    kind = ""

    def originals(self) -> list[object]:
        raise NotImplementedError

    def __getattr__(self, name: str) -> object:
        if not name.startswith("__") and any(hasattr(original, name) for original in self.originals()):
            refuse(f"asked for {self.kind}.{name}")
        raise AttributeError(name)

    def __setattr__(self, name: str, _: object) -> None:
        refuse(f"changed {self.kind}.{name}")


class Inventory(StandIn):
    """Both the manager of the inventory and the data inside it."""

    kind = "inventory"
    _run: Run
    _hosts: dict[str, ProxyHost]
    _groups: dict[str, ProxyGroup]

    def __init__(self, run: Run) -> None:
        vars(self).update(_run=run, _loader=run.loader, _inventory=self, _hosts={}, _groups={})

    def originals(self) -> list[object]:
        return [InventoryManager(self._run.loader, parse=False), InventoryData()]

    def host(self, name: str) -> ProxyHost:
        return self._hosts.get(name) or self._hosts.setdefault(name, ProxyHost(self._run, name))

    def group(self, name: str) -> ProxyGroup:
        return self._groups.get(name) or self._groups.setdefault(name, ProxyGroup(self._run, name))

    @property
    def hosts(self) -> dict[str, ProxyHost]:
        return Index({name: self.host(name) for name in self._run.ask("inventory", field="hosts")})

    @property
    def groups(self) -> dict[str, ProxyGroup]:
        return Index({name: self.group(name) for name in self._run.ask("inventory", field="groups")})

    @property
    def _sources(self) -> list[str]:
        return Members(self._run.ask("inventory", field="sources"))

    @property
    def localhost(self) -> ProxyHost | None:
        return self.get_host("localhost")

    def get_host(self, hostname: str) -> ProxyHost | None:
        found = self._run.ask("host", name=hostname)["name"]
        return self.host(found) if found else None

    def get_hosts(
        self, pattern: str | list[str] = "all", ignore_limits: bool = False, ignore_restrictions: bool = False, order: str | None = None
    ) -> list[ProxyHost]:
        names = self._run.ask("select", patterns=pattern, limited=not ignore_limits, batch=not ignore_restrictions, order=order or "")
        return [self.host(name) for name in names]

    def list_hosts(self, pattern: str | list[str] = "all") -> list[ProxyHost]:
        return self.get_hosts(pattern)

    def list_groups(self) -> list[str]:
        return sorted(self.groups)

    def get_groups_dict(self) -> dict[str, list[str]]:
        return {name: group._field("hosts") for name, group in self.groups.items()}

    def add_group(self, group: str) -> str:
        return str(self._run.ask("add group", name=group))

    def add_host(self, host: str, group: str | None = None, port: int | None = None) -> str:
        self._run.ask("add host", name=host, groups=[group] if group else [], variables={"ansible_port": int(port)} if port else {})
        return host

    def add_child(self, group: str, child: str) -> bool:
        self._run.ask("add child", name=group, child=child)
        return True

    def set_variable(self, entity: str, varname: str, value: object) -> None:
        (self.groups.get(entity) or self.host(entity)).set_variable(varname, value)

    def clear_caches(self) -> None:
        """muster's own are never out of date."""

    clear_pattern_cache = reconcile_inventory = clear_caches


class Manager(StandIn):
    kind = "variable_manager"
    _run: Run

    def __init__(self, run: Run) -> None:
        vars(self).update(_run=run, _loader=run.loader, _inventory=run.inventory)

    def originals(self) -> list[object]:
        return [VariableManager(self._run.loader)]

    def __setattr__(self, name: str, replacement: Any) -> None:
        if name != "_extra_vars":
            super().__setattr__(name, replacement)
        self._run.extra.replace(replacement)

    @property
    def extra_vars(self) -> dict[str, Any]:
        return self._run.extra_vars()

    _extra_vars = extra_vars

    def get_vars(self, play: object = None, host: Host | None = None, task: Any = None, *args: object, **kwargs: object) -> dict[str, Any]:
        view = self._run.ask("variables", play=play is not None, host=host.name if host else "", task=task.number if task else 0)
        variables = view.copy()
        return {**variables, "vars": dict(variables)}

    def _store(self, of: str, host: object, variables: dict[str, Any]) -> None:
        if isinstance(host, str):  # Ansible files them under what it is given, and looks for them under the name
            self._run.write(of, host, variables)

    def set_host_variable(self, host: object, varname: str, value: object) -> None:
        self._store("included", host, {varname: value})

    def set_nonpersistent_facts(self, host: object, facts: dict[str, Any]) -> None:
        self._store("set", host, facts)

    def set_host_facts(self, host: object, facts: dict[str, Any]) -> None:
        self._store("facts", host, facts)
