# The first process of a node, in new namespaces. No mount here is seen by the machine.
# Arguments: the node's folder, the folder of its packages, its name, the paths of its programs.
set -eux
cd "$1"
packages=$2 name=$3
shift 3

# The root: the packages, under a layer in memory. Only /var is kept, in the node's folder.
mount -t tmpfs tmpfs mounts
mkdir mounts/packages mounts/changes mounts/work mounts/root
mount --bind "$packages" mounts/packages
root=mounts/root
mount -t overlay -o lowerdir=mounts/packages,upperdir=mounts/changes,workdir=mounts/work none $root
cp -R etc $root/
for folder in proc sys dev run tmp var machine usr/local/bin; do mkdir -p $root/$folder; done
mount --bind var $root/var
ln -sfn /run $root/var/run
mount -t tmpfs tmpfs $root/run
for program; do
    touch "$root/usr/local/bin/${program##*/}"
    mount --bind -o ro "$program" "$root/usr/local/bin/${program##*/}"
done

# None of the machine's disks or other devices.
mount -t tmpfs tmpfs $root/dev
for device in null zero full random urandom tty; do cp -a /dev/$device $root/dev/; done
mkdir $root/dev/pts $root/dev/shm
mount -t devpts -o newinstance,ptmxmode=0666 devpts $root/dev/pts
ln -s pts/ptmx $root/dev/ptmx
ln -s null $root/dev/kmsg

# The kernel's settings are the machine's, so only those of the private network can be written.
mount -t proc proc $root/proc
for settings in $root/proc/sys/*; do
    [ "${settings##*/}" = net ] || mount --bind -o ro "$settings" "$settings"
done
mount -t sysfs sysfs $root/sys
mount -o remount,bind,ro $root/sys
mount -t cgroup2 cgroup2 $root/sys/fs/cgroup

# What the kubelet reads instead: the pool's size, and the settings that it would otherwise change.
for file in $(cd overrides && find proc -type f) sys/devices/system; do
    mount --bind -o ro "overrides/$file" "$root/$file"
done

cd $root
pivot_root . machine
exec /usr/bin/busybox sh -euxc '
    cd /
    busybox --install -s /usr/bin || true
    umount -l /machine
    mount --make-rshared /
    hostname "$0"
    touch /run/booted
    set +x
    # As the first process, it collects the orphans.
    while :; do sleep 1d & wait; done
' "$name"
