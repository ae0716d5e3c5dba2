package lab

import (
	"fmt"
	"net/netip"
	"os/exec"
	"strconv"
	"syscall"
)

// Host stands in for a pod: network and mount namespaces, joined to the lab by a veth.
type Host struct {
	Addr netip.Addr
	// Link is the lab's end of the veth, which has the subnet's first address.
	Link string
	pid  string
}

// NewHost makes a host at cidr, in a subnet that no other has, with the resolv.conf that kubelet would write.
func NewHost(t T, cidr string, dns netip.Addr, namespace string) *Host {
	t.Helper()
	prefix := netip.MustParsePrefix(cidr)
	holder := exec.Command("sleep", "infinity")
	holder.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
	Start(t, holder)
	h := &Host{Addr: prefix.Addr(), pid: strconv.Itoa(holder.Process.Pid)}
	h.Link = "veth" + h.pid

	gateway := netip.PrefixFrom(prefix.Masked().Addr().Next(), prefix.Bits())
	Run(t, Shell(fmt.Sprintf(`
		ip link add %[1]s type veth peer name eth0 netns %[2]s
		ip addr add %[3]s dev %[1]s
		ip link set %[1]s up`, h.Link, h.pid, gateway)))
	t.Cleanup(func() { Run(t, exec.Command("ip", "link", "delete", h.Link)) })

	resolv := Write(t, "resolv.conf", fmt.Sprintf("nameserver %s\nsearch %s.svc.cluster.local svc.cluster.local cluster.local\noptions ndots:5\n", dns, namespace))
	// A pod has a link-local address, without which glibc does not look at subnets.
	Run(t, h.Command("sh", "-ec", fmt.Sprintf(`
		ip link set lo up
		ip addr add %s dev eth0
		ip addr add fe80::9/64 dev eth0 nodad
		ip link set eth0 up
		ip route add default via %s
		mount --bind %s /etc/resolv.conf`, prefix, gateway.Addr(), resolv)))
	return h
}

// Command returns a command that runs on the host.
func (h *Host) Command(name string, args ...string) *exec.Cmd {
	return exec.Command("nsenter", append([]string{"--target", h.pid, "--net", "--mount", name}, args...)...)
}

// Shell returns a command that runs script, and stops at its first failure.
func Shell(script string) *exec.Cmd { return exec.Command("bash", "-ec", script) }
