version: "2"
run:
  build-tags: [privileged, browser, frontends, release, guest]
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
        - pattern: ^time\.Local$
          msg: it is read once for the life of the process; a module asks its Reader for the Zone
        - pattern: ^(fmt\.Print(f|ln)?|print(ln)?)$
          msg: write to the stream that you were given
    depguard:
      rules:
        host-side:
          files: ["**/internal/{module,facts,helper,wire}/**", "!$test"]
          deny:
            - {pkg: github.com/muster/muster/internal/action, desc: runs on the controller}
            - {pkg: github.com/muster/muster/internal/config, desc: runs on the controller}
            - {pkg: github.com/muster/muster/internal/engine, desc: runs on the controller}
            - {pkg: github.com/muster/muster/internal/inventory, desc: runs on the controller}
            - {pkg: github.com/muster/muster/internal/jinja, desc: runs on the controller}
            - {pkg: github.com/muster/muster/internal/playbook, desc: runs on the controller}
            - {pkg: github.com/muster/muster/internal/template, desc: runs on the controller}
            - {pkg: github.com/muster/muster/internal/transport, desc: runs on the controller}
        jinja:
          files: ["**/internal/jinja/**", "!$test"]
          deny:
            - {pkg: github.com/muster/muster/internal/template, desc: the language knows nothing of Ansible}
            - {pkg: github.com/muster/muster/internal/config, desc: the language knows nothing of Ansible}
        playbook:
          files: ["**/internal/playbook/**", "!$test"]
          deny:
            - {pkg: github.com/muster/muster/internal/inventory, desc: a playbook knows no host}
            - {pkg: github.com/muster/muster/internal/transport, desc: a playbook knows no host}
        engine:
          files: ["**/internal/{engine,action}/**", "!$test"]
          deny:
            - {pkg: github.com/muster/muster/internal/report, desc: the engine emits events and prints nothing}
            - {pkg: github.com/muster/muster/internal/cli, desc: the engine emits events and prints nothing}
  exclusions:
    presets: [std-error-handling]
    rules:
      # Errors are shown to users as sentences, often in the words that their playbooks match on.
      - {linters: [staticcheck, revive], text: "ST1005|error-strings"}
      # The controller does not outlive a change of its own time zone.
      - {linters: [forbidigo], text: time\.Local, path-except: internal/(module|facts|helper)/}
      - {linters: [forbidigo], text: time\.Local, path: _test\.go}
      # Tests of suggestions misspell on purpose.
      - {linters: [misspell], path: _test\.go}
formatters:
  enable: [gofmt, goimports]
