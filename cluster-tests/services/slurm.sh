# A controller on host 1, and the nodes h2 and h3. `$D/as NAME COMMAND` runs a command with that host
# name, the hosts' names, and a /var/tmp that no other host sees.
mkdir "$D/state"
export SLURM_CONF=$D/slurm.conf
cat >"$SLURM_CONF" <<END
ClusterName=test
SlurmctldHost=h1(10.77.0.1)
SlurmUser=root
AuthInfo=socket=$D/munge.sock
StateSaveLocation=$D/state
SlurmdSpoolDir=$D/spool-%n
SlurmctldPidFile=$D/ctld.pid
SlurmdPidFile=$D/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU=500
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MailProg=/bin/true
ReturnToService=2
KillWait=2
SlurmdTimeout=10
NodeName=h[2-3] NodeAddr=10.77.0.[2-3] CPUs=4 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES State=UP
END
echo CgroupPlugin=cgroup/v1 >"$D/cgroup.conf"
printf '127.0.0.1 localhost\n10.77.0.1 h1\n10.77.0.2 h2\n10.77.0.3 h3\n' >"$D/hosts"
cat >"$D/as" <<END
#!/bin/sh
exec unshare -um sh -c 'hostname \$0; mount --bind $D/hosts /etc/hosts
  mount -t tmpfs tmpfs /var/tmp; exec "\$@"' "\$@"
END
chmod +x "$D/as"

mungekey -c -k "$D/munge.key"
bg 1 "$D/munge.log" munged -F -S "$D/munge.sock" --key-file "$D/munge.key" \
  --pid-file "$D/munge.pid" --seed-file "$D/munge.seed"
retry 10 test -S "$D/munge.sock"
bg 1 "$D/ctld.log" "$D/as" h1 slurmctld -D
for i in 2 3; do bg $i "$D/h$i.log" "$D/as" h$i slurmd -D -N h$i; done
nodes_are_idle() { [ "$(on 1 "$D/as" h1 sinfo -h -o '%D %t')" = "2 idle" ]; }
retry 30 nodes_are_idle
