#!/usr/bin/env bash
# Usage, as root: two_nodes.sh COMMAND [ARG...]
# Runs COMMAND on the first node of a Slurm cluster of two, each with a pretended GPU. The nodes are
# network namespaces that reach only each other. All that starts lives in a new process namespace,
# and so ends with the command.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
if (($$ != 1)); then
  for program in slurmctld slurmd sbatch munged ip; do
    command -v $program >/dev/null || { echo "Install slurm-wlm, munge and iproute2." >&2; exit 2; }
  done
  exec unshare --net --mount --uts --pid --fork --kill-child --mount-proc bash "$0" "$@"
fi

mount -t tmpfs -o mode=755 slurm /run
state=/run/slurm-test
mkdir -p $state/{controller,node1,node2} /run/munge
printf '127.0.0.1 localhost\n192.0.2.1 node1\n192.0.2.2 node2\n' >$state/hosts
mount --bind $state/hosts /etc/hosts
hostname node1
ip netns add node2
ip link add link1 type veth peer name link2 netns node2
ip address add 192.0.2.1/24 dev link1
ip -n node2 address add 192.0.2.2/24 dev link2
for link in lo link1; do ip link set $link up; done
for link in lo link2; do ip -n node2 link set $link up; done

export SLURM_CONF=$state/slurm.conf
cat >$SLURM_CONF <<CONF
ClusterName=test
SlurmctldHost=node1
SlurmUser=root
AuthInfo=cred_expire=10
StateSaveLocation=$state/controller
SlurmdSpoolDir=$state/%n
SlurmdPidFile=$state/%n.pid
SlurmctldPidFile=$state/controller.pid
SlurmctldLogFile=$state/controller.log
SlurmdLogFile=$state/%n.log
SlurmdParameters=config_overrides
SchedulerParameters=sched_interval=2
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
GresTypes=gpu
NodeName=node[1-2] CPUs=2 RealMemory=65536 Gres=gpu:1
PartitionName=all Nodes=ALL Default=YES
CONF
echo "Name=gpu File=/dev/null" >$state/gres.conf

mungekey --create --keyfile=$state/munge.key
munged --force --key-file=$state/munge.key --log-file=$state/munge.log --seed-file=$state/seed
slurmctld
slurmd -N node1
# The second node sees none of the first's processes.
nsenter --net=/run/netns/node2 unshare --uts --pid --fork --mount-proc \
  bash -c 'hostname node2; slurmd -N node2; sleep infinity & wait' &
for _ in {1..60}; do
  if [[ $(sinfo --noheader --format='%D %T') == '2 idle' ]]; then
    "$@"
    exit
  fi
  sleep 1
done
tail $state/*.log >&2
exit 1
