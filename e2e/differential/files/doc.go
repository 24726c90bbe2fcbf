// Package files compares muster with Ansible on generated calls of the modules that work on files. Each call has a
// folder of its own, and the two must agree on the verdict, the return values and what became of that folder.
package files
