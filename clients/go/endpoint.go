package toollatch

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// An endpoint is where a server is, as net.Dial takes it.
type endpoint struct {
	network, address string
	local            bool // whether it is on this machine; no name is looked up
}

func parseEndpoint(address string) (endpoint, error) {
	if path, ok := strings.CutPrefix(address, "unix:"); ok && path != "" {
		return endpoint{"unix", strings.TrimPrefix(path, "//"), true}, nil
	}
	if name, ok := strings.CutPrefix(address, "unix-abstract:"); ok {
		return endpoint{"unix", "@" + name, true}, nil
	}
	host, port, _ := net.SplitHostPort(address)
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 || host == "" {
		shown := address[strings.LastIndex(address, "@")+1:] // never a URL's password
		return endpoint{}, invalid("%q is not an address: write HOST:PORT or unix:PATH", shown)
	}
	ip, _ := netip.ParseAddr(host)
	return endpoint{"tcp", address, ip.IsLoopback() || strings.EqualFold(host, "localhost")}, nil
}

func (e endpoint) authority() string {
	if e.network == "unix" {
		return "localhost"
	}
	return e.address
}
