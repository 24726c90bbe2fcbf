setup: |
  mkdir -p /srv/wheels; cd /srv/wheels; echo zz==1.0 >/srv/requirements.txt
  for v in 1.0 2.0; do
    info=zz-$v.dist-info; mkdir $info; : >$info/RECORD
    printf 'Metadata-Version: 2.1\nName: zz\nVersion: %s\n' $v >$info/METADATA; printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >$info/WHEEL
    python3 -m zipfile -c zz-$v-py3-none-any.whl $info
  done
  printf '[global]\nno-index = true\nfind-links = /srv/wheels\ndisable-pip-version-check = true\n' >/etc/pip.conf
state: |
  ls /srv/env/lib/*/site-packages 2>/dev/null | grep zz || true
ignore: [cmd]
tasks:
  - pip: {name: "zz>=0.5,<2", virtualenv: /srv/env, virtualenv_command: python3 -m venv}
  - pip: {name: zz, state: latest, virtualenv: /srv/env}
  - pip: {requirements: /srv/requirements.txt, virtualenv: /srv/env}
  - pip: {name: zz, state: absent, executable: /srv/env/bin/pip}
  - pip: {name: [zz, yy], version: "1", virtualenv: /srv/env}
