# What each playbook keyword does. The first sentence is its line in muster doc -t keyword -l.
action: The module to run, with its arguments, as one value. It is the long way to write a task, and lets a template choose the module.
always: Tasks that run after a block and its rescue, whether or not those failed. A host that is unreachable does not run them.
any_errors_fatal: If true, a failure on one host ends the play for all. The other hosts first finish the task, and a rescue can still recover them.
args: Arguments for the task's module, as a dict. Those that are written under the module's name win over them.
async: Run the task as a job on the host, which is killed after this many seconds. See poll for whether the task waits.
become: If true, run on the host as another user. become_user says who, and become_method how. The variable ansible_become wins over it.
become_exe: The program that become runs, if it is not the method's usual one.
become_flags: Options for the program that become runs, in place of the usual ones.
become_method: How to become another user. muster has sudo, which is the default, su and doas.
become_user: The user to become, which is root by default. It does not turn become on.
block: Tasks that share the keywords written beside them. With rescue and always, they also share the handling of a failure.
changed_when: A condition that decides whether the task counts as changed, in place of the module's word. It can read the result by its register name. All the conditions of a list must hold.
check_mode: If true, only predict changes, even in a real run. If false, act for real, even under --check.
collections: Collections in which to look for modules and roles that are named in short. A role does not inherit its play's.
connection: How to reach the host. muster has ssh, local, docker, podman and chroot. The variable ansible_connection wins over it.
debugger: When to stop in the task debugger. It is one of always, never, on_failed, on_unreachable and on_skipped.
delay: The seconds between the tries of a task that has until or retries. The default is 5.
delegate_facts: If true, the facts that a delegated task returns go to the delegate. By default they go to the host that the task is for.
delegate_to: Carry the task out on this host, on behalf of the current one. The connection is the delegate's; other variables and the result stay the current host's.
diff: Whether to show what the task changes in a file, whatever --diff says. Set it to false for a file that holds secrets.
environment: Environment variables for the module and the programs that it starts on the host. An inner level adds to an outer one. Lookups do not see them.
fact_path: The folder on the host from which the play's gathering reads ansible_local. The default is /etc/ansible/facts.d.
failed_when: A condition that decides whether the task has failed, in place of the module's word. It can read the result by its register name. All the conditions of a list must hold.
force_handlers: If true, a host that has failed still runs the handlers that it had notified.
gather_facts: Whether to gather the facts of each host before the play's first task. The default follows the setting gathering.
gather_subset: The groups of facts that the play gathers, such as min, network or hardware. A ! before one leaves it out.
gather_timeout: The seconds that the play's gathering waits for a slow group of facts.
handlers: Tasks that run only on the hosts that have notified them. They run once, in the order written, after each of pre_tasks, tasks and post_tasks, or at a flush_handlers.
hosts: The hosts of the play, as a pattern or a list of patterns. For example, web:&live:!web1 is those in both groups, apart from web1.
ignore_errors: If true, a host goes on after the task fails, and the recap counts that as ignored. It does not cover a host that is unreachable.
ignore_unreachable: If true, a host that cannot be reached stays in the play, and the next task tries it again.
listen: More names by which a handler can be notified. Several handlers may listen to one name.
local_action: The same as action, with the task delegated to localhost.
loop: A list, for each item of which the task runs once. The variable item holds it, and a registered result has a list of results. with_NAME loops over what the lookup NAME returns.
loop_control: Settings of a loop. loop_var renames item, index_var names a counter, label is shown for each item, and pause gives the seconds between items. extended provides ansible_loop, from which extended_allitems can drop the list. break_when ends the loop early.
max_fail_percentage: End the play when more than this percentage of a batch's hosts has failed. With 0, any failure ends it.
module_defaults: Default arguments, by module or by group/NAME, for the tasks at this level and below. A task's own arguments win.
name: The title that the output shows. notify finds a handler by it, and --start-at-task a task.
no_log: If true, keep the task's arguments and result out of every output and of the record. register still gets the result.
notify: The handlers to run later, by name or by what they listen to, if the task reports a change.
order: The order of the play's hosts. It is inventory, which is the default, reverse_inventory, sorted, reverse_sorted or shuffle.
poll: Whether a task with async waits for its job. With 0 it goes on at once, and async_status can ask later. With any greater number it ends when the job does.
port: The port to connect to. The variable ansible_port wins over it.
post_tasks: Tasks that run last in a play, after roles, tasks and the handlers that those notified.
pre_tasks: Tasks that run first in a play. The handlers that they notify run before the roles.
register: The variable in which to keep the task's result, for this host and the rest of the run. A task that is skipped or fails sets it too.
remote_user: The user to log in as. The variable ansible_user wins over it.
rescue: Tasks that a host runs if a task of the block fails on it. If they succeed, the host goes on. They can read ansible_failed_task and ansible_failed_result.
retries: How many more times to try a task while until is false, or without until while it fails. With until the default is 3.
roles: The roles of the play, which run after pre_tasks and before tasks. Each is a name, or a dict with role and its keywords and variables.
run_once: If true, run the task for only the first host of each batch, and give its result to all. It has no effect under the strategies free and host_pinned.
serial: Take the hosts through the whole play in batches of this size. It is a number, a percentage, or a list of those, whose last one repeats.
strategy: How the hosts move through the tasks. Under linear, the default, all finish a task before any starts the next. Under free each goes at its own pace, and under host_pinned it also keeps its fork to the end. debug is linear with the debugger.
tags: Labels that --tags and --skip-tags select by. Tasks inherit those of their play, role, block and import, but not those of an include. A task tagged always runs unless that tag is skipped, and one tagged never only if it is asked for.
tasks: The play's main tasks, which run after its roles.
throttle: The most hosts that may run the task at the same time. It can only lower what forks and serial allow.
timeout: Fail the task if it takes more than this many seconds. With 0 there is no limit.
until: A condition that ends the tries of a task. The task is repeated until it holds, and fails when retries runs out. The result has the number of attempts.
user: The old name of a play's remote_user.
validate_argspec: Check the play's variables against a description of arguments before its tasks. That is read from the playbook's .meta.yml file, under this name, or with true under the play's.
vars: Variables for this level and those below it. muster explain shows which definition of a variable wins.
vars_files: Files of variables for the play. An entry that is a list stands for the first of its files that exists.
vars_prompt: Variables to ask the operator for when the play starts. One that -e gives is not asked for.
when: A condition without which the task is skipped. It is an expression without braces, and is evaluated for each host and each item of a loop. All the conditions of a list must hold.
