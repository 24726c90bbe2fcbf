version: "2"
run:
  build-tags: [privileged, browser, frontends, release, guest, dnf5]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - forbidigo
    - gocognit
    - intrange
    - misspell
    - nolintlint
    - revive
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    gocognit:
      min-complexity: 35
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^(os|syscall|unix)\.(Chdir|Fchdir|Setenv|Unsetenv|Clearenv|Umask)$
          msg: the process outlives the task, so this belongs to the request or to the child
        - pattern: ^((unix|syscall)\.[A-Z][a-z]\w*|atomicfile\.\w+|filepath\.(Abs|EvalSymlinks|Glob|Walk|WalkDir)|inspect\.(NewLocal|Locate|OpenInode)|act\.NewExecutor)$
          msg: a module reads through its Reader, and returns actions
        - pattern: ^time\.Local$
          msg: it is read once for the life of the process; a module asks inspect.Zone
        - pattern: ^(fmt\.Print(f|ln)?|print(ln)?)$
          msg: write to the stream that you were given
    depguard:
      # Imports point down the table in docs/architecture.md. Each rule names all that a subtree may take from the others.
      rules:
        base:
          list-mode: lax
          files: ["**/internal/base/**", "!$test"]
          deny: &others [{pkg: github.com/muster/muster/, desc: imports point down}]
          allow:
            - github.com/muster/muster/internal/base
        lang:
          list-mode: lax
          files: ["**/internal/lang/**", "!$test"]
          deny: *others
          allow:
            - github.com/muster/muster/internal/base
            - github.com/muster/muster/internal/lang
        secret:
          list-mode: lax
          files: ["**/internal/secret/**", "!$test"]
          deny: *others
          allow:
            - github.com/muster/muster/internal/base
            - github.com/muster/muster/internal/lang
            - github.com/muster/muster/internal/secret
        wire:
          list-mode: lax
          files: ["**/internal/wire/**", "!$test"]
          deny: *others
          allow:
            - github.com/muster/muster/internal/base
            - github.com/muster/muster/internal/lang/value
            - github.com/muster/muster/internal/wire
        host:
          list-mode: lax
          files: ["**/internal/host/**", "!**/moduletest/**", "!$test"]
          deny: *others
          allow:
            - github.com/muster/muster/internal/base
            - github.com/muster/muster/internal/lang/ini
            - github.com/muster/muster/internal/lang/pyregex
            - github.com/muster/muster/internal/lang/value
            - github.com/muster/muster/internal/wire
            - github.com/muster/muster/internal/host
        project:
          list-mode: lax
          files: ["**/internal/project/**", "!$test"]
          deny: *others
          allow:
            - github.com/muster/muster/internal/base
            - github.com/muster/muster/internal/lang
            - github.com/muster/muster/internal/secret
            - github.com/muster/muster/internal/project
        connection:
          list-mode: lax
          files: ["**/internal/connection/**", "!$test"]
          deny: *others
          allow:
            - github.com/muster/muster/internal/base
            - github.com/muster/muster/internal/lang/value
            - github.com/muster/muster/internal/wire
            - github.com/muster/muster/internal/host
            - github.com/muster/muster/internal/project/config
            - github.com/muster/muster/internal/connection
        output:
          list-mode: lax
          files: ["**/internal/output/**", "!$test"]
          deny: *others
          allow:
            - github.com/muster/muster/internal/base
            - github.com/muster/muster/internal/lang
            - github.com/muster/muster/internal/secret
            - github.com/muster/muster/internal/wire/taskresult
            - github.com/muster/muster/internal/project/config
            - github.com/muster/muster/internal/output
        modules:
          files: ["**/internal/host/{native,facts}/**", "!$test"]
          deny: [{pkg: os, desc: "a module reads through its Reader, and returns actions"}]
        run:
          files: ["**/internal/run/**", "!$test"]
          deny:
            - {pkg: github.com/muster/muster/internal/cli, desc: imports point down}
            - {pkg: github.com/muster/muster/internal/cluster, desc: imports point down}
            - {pkg: github.com/muster/muster/internal/server, desc: imports point down}
        server:
          files: ["**/internal/server/**", "!$test"]
          deny:
            - {pkg: github.com/muster/muster/internal/cli, desc: imports point down}
            - {pkg: github.com/muster/muster/internal/cluster, desc: imports point down}
        cluster:
          files: ["**/internal/cluster/**", "!$test"]
          deny: [{pkg: github.com/muster/muster/internal/cli, desc: imports point down}]
        start:
          files: ["**/cmd/muster/*.go", "**/internal/cli/**", "!**/internal/cli/clustercmd/**", "!$test"]
          deny:
            - {pkg: github.com/muster/muster/internal/cluster, desc: "Temporal's library would slow muster's start"}
            - {pkg: github.com/muster/muster/internal/cli/clustercmd, desc: "Temporal's library would slow muster's start"}
        engine:
          files: ["**/internal/run/{engine,action}/**", "!$test"]
          deny: [{pkg: github.com/muster/muster/internal/output/console, desc: the engine emits events and prints nothing}]
        playbook:
          files: ["**/internal/project/playbook/**", "!$test"]
          deny: [{pkg: github.com/muster/muster/internal/project/inventory, desc: a playbook knows no host}]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Errors are shown to users as sentences, often in the words that their playbooks match on.
      - {linters: [staticcheck, revive], text: "ST1005|error-strings"}
      - {linters: [forbidigo], text: through its Reader, path-except: internal/host/native/}
      - {linters: [forbidigo], text: through its Reader, path: _test\.go}
      - {linters: [forbidigo], text: "unix\\.(Errno|Timespec)`"}
      # The controller does not outlive a change of its own time zone.
      - {linters: [forbidigo], text: time\.Local, path-except: internal/host/}
      - {linters: [forbidigo], text: time\.Local, path: _test\.go}
      # Tests of suggestions misspell on purpose.
      - {linters: [misspell], path: _test\.go}
formatters:
  enable: [gofmt, goimports]
