base_sshd: {PermitRootLogin: "no", PasswordAuthentication: "no", MaxAuthTries: 3}
base_limits: {nofile: 65536, nproc: 4096}
base_time_servers: [0.pool.example.org, 1.pool.example.org]
