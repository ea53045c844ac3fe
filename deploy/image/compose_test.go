//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/echo/echo/internal/testenv"
)

type composeService struct {
	Command     []string
	Environment map[string]string
	Healthcheck struct{ Test []string }
	Volumes     []struct{ Type, Source, Target string }
	Ports       []struct {
		HostIP string `json:"host_ip"`
	}
}

// composeConfig has Compose read the file, with .env.example filled in from values.
func composeConfig(t *testing.T, values map[string]string) *exec.Cmd {
	env := string(must(os.ReadFile("../../.env.example"))(t))
	for name, value := range values {
		env = strings.Replace(env, "\n"+name+"=\n", "\n"+name+"="+value+"\n", 1)
	}
	path := filepath.Join(t.TempDir(), ".env")
	check(t, os.WriteFile(path, []byte(env), 0o600))
	cmd := exec.Command(testenv.Program(t, "docker-compose"), "--file", "../../docker-compose.yml", "--env-file", path, "config", "--format", "json")
	cmd.Env = []string{"HOME=" + t.TempDir()}
	return cmd
}

func TestComposeHasNoDefaultPassword(t *testing.T) {
	if out, err := composeConfig(t, nil).CombinedOutput(); err == nil || !strings.Contains(string(out), "set it in .env") {
		t.Errorf("with .env.example as it is: %v\n%s", err, out)
	}
}

func TestCompose(t *testing.T) {
	var config struct{ Services map[string]composeService }
	check(t, json.Unmarshal(output(t, composeConfig(t, secrets)), &config))
	var containers []container
	for name, service := range config.Services {
		c := container{name: name, command: service.Command, env: service.Environment, check: service.Healthcheck.Test[1:], files: map[string]string{}}
		kept := false
		for _, volume := range service.Volumes {
			if kept = kept || volume.Target == "/data"; volume.Type == "bind" {
				c.files[volume.Target] = string(must(os.ReadFile(volume.Source))(t))
			}
		}
		if server := name == "nats" || name == "redis"; kept != server {
			t.Errorf("%s has a volume at /data: %v", name, kept)
		}
		for _, port := range service.Ports {
			if port.HostIP != "127.0.0.1" || (name != "nats" && name != "gateway") {
				t.Errorf("%s publishes a port on %q", name, port.HostIP)
			}
		}
		containers = append(containers, c)
		for replica := 2; name == "topic-worker" && replica <= 3; replica++ {
			c.name = fmt.Sprint(name, "-", replica)
			containers = append(containers, c)
		}
	}
	s := startStack(t, containers)
	s.guarded()
	before := s.converse()
	if shown := string(output(t, s.all["ingest"].exec("echoctl", "context", "demo"))); !strings.Contains(shown, "The sky is blue.") {
		t.Errorf("echoctl in the container shows %s", shown)
	}

	servers := []*running{s.all["nats"], s.all["redis"]}
	for _, server := range servers {
		server.Kill()
		if server.health() == nil || s.all["ingest"].health() == nil {
			t.Errorf("a health check passes while %s is down", server.Name)
		}
	}
	for _, server := range servers {
		check(t, server.Start(s.ctx))
	}
	s.await("/context?format=openai", "", before)
	s.await("/commands?wait=true", `{"id":"m5","text":"Clouds cover the sun."}`, `"settled":true`)

	for name, r := range s.all {
		if name != "nats" && name != "redis" {
			r.awaitHealth()
			check(t, r.Stop(s.ctx))
		}
	}
}
