setup: |
  mkdir -p /srv/from /srv/to; cd /srv; echo new >from/a; echo '{{ "{{" }} 1 + 1 {{ "}}" }}' >from/b.j2; echo 'touch /srv/to/ran' >from/tool
  for f in fetched copied rendered; do echo old >to/$f; chown 4001:4002 to/$f; chmod 640 to/$f; done
  echo old >bound; touch to/bound; mount --bind bound to/bound
state: |
  cd /srv/to; find . -printf '%p %M %U:%G\n' | sort; grep -r '' . | sort
ignore: [src, md5sum]
tasks:
  - {fetch: {src: /srv/from/a, dest: /srv/to/fetched, flat: true}, unforeseen: true}
  - {fetch: {src: /srv/from/a, dest: /srv/to}, unforeseen: true}
  - {fetch: {src: /../srv/from/a, dest: /srv/to}, unforeseen: true}
  - {fetch: {src: /srv/from/none, dest: /srv/to}, unforeseen: true, ignore: [msg, file]}
  - copy: {src: /srv/from/a, dest: /srv/to/copied}
  - copy: {src: /srv/from/a, dest: /srv/to/copied, owner: "4003"}
  - template: {src: /srv/from/b.j2, dest: /srv/to/rendered}
  - template: {src: /srv/from/b.j2, dest: /srv/to/rendered, group: "4004", mode: g+w}
  - {copy: {src: /srv/from/a, dest: /srv/to/bound}, unforeseen: true, ignore: [msg, checksum]}
  - copy: {src: /srv/from/a, dest: /srv/to/bound, unsafe_writes: true, mode: "0600"}
  - lineinfile: {line: more, path: /srv/to/bound, unsafe_writes: true}
  - {script: {cmd: /srv/from/tool, executable: /bin/sh, creates: /srv/to/ran}}
