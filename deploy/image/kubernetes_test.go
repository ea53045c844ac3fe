//go:build unix

package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/echo/echo/internal/testenv"
)

type resource struct {
	Kind     string
	Metadata metadata
	Data     map[string]string
	Spec     struct {
		Template struct {
			Metadata metadata
			Spec     pod
		}
		Selector struct {
			Labels map[string]string `yaml:"matchLabels"`
		}
		Target   struct{ Name string } `yaml:"scaleTargetRef"`
		Triggers []struct{ Metadata struct{ Query string } }
	}
}

type metadata struct {
	Name, Namespace string
	Labels          map[string]string
}

type pod struct {
	Volumes []struct {
		Name      string
		ConfigMap struct{ Name string } `yaml:"configMap"`
	}
	Containers []struct {
		Command []string
		Env     []struct {
			Name, Value string
			From        struct {
				Secret struct{ Key string } `yaml:"secretKeyRef"`
			} `yaml:"valueFrom"`
		}
		Ports []struct {
			Name string
			Port int `yaml:"containerPort"`
		}
		Mounts []struct {
			Name string
			Path string `yaml:"mountPath"`
		} `yaml:"volumeMounts"`
		Probe struct {
			Exec struct{ Command []string }
			Get  struct{ Path, Port string } `yaml:"httpGet"`
		} `yaml:"readinessProbe"`
	}
}

// container does what the kubelet would: $(NAME) is a variable listed earlier.
func (p pod) container(name string, configMaps map[string]map[string]string) container {
	spec := p.Containers[0]
	c := container{name: name, env: map[string]string{}, files: map[string]string{}, check: spec.Probe.Exec.Command}
	expand := func(text string) string {
		for name, value := range c.env {
			text = strings.ReplaceAll(text, "$("+name+")", value)
		}
		return text
	}
	for _, v := range spec.Env {
		c.env[v.Name] = expand(v.Value) + secrets[v.From.Secret.Key]
	}
	for _, word := range spec.Command {
		c.command = append(c.command, expand(word))
	}
	for _, port := range spec.Ports {
		if port.Name == spec.Probe.Get.Port {
			c.check = []string{"wget", "-q", "-O", "-", fmt.Sprintf("http://127.0.0.1:%d%s", port.Port, spec.Probe.Get.Path)}
		}
	}
	for _, mount := range spec.Mounts {
		for _, volume := range p.Volumes {
			for file, content := range configMaps[volume.ConfigMap.Name] {
				if volume.Name == mount.Name {
					c.files[mount.Path+"/"+file] = content
				}
			}
		}
	}
	return c
}

// kustomize returns the resources of a folder.
func kustomize(t *testing.T, folder string) []resource {
	var resources []resource
	documents := yaml.NewDecoder(bytes.NewReader(output(t, exec.Command(testenv.Program(t, "kustomize"), "build", folder))))
	for {
		var r resource
		err := documents.Decode(&r)
		if errors.Is(err, io.EOF) {
			return resources
		}
		check(t, err)
		resources = append(resources, r)
	}
}

func TestKubernetes(t *testing.T) {
	resources := kustomize(t, "..")
	configMaps := map[string]map[string]string{}
	for _, r := range resources {
		configMaps[r.Metadata.Name] = r.Data
	}
	var containers []container
	for _, r := range resources {
		if r.Kind == "Deployment" || r.Kind == "StatefulSet" {
			containers = append(containers, r.Spec.Template.Spec.container(r.Metadata.Name, configMaps))
		}
	}
	s := startStack(t, containers)
	s.guarded()
	s.converse()

	var scaled []string
	metrics := s.metrics("gateway")
	for _, r := range resources {
		if r.Kind == "ScaledObject" {
			scaled = append(scaled, r.Spec.Target.Name)
			query := r.Spec.Triggers[0].Metadata.Query
			// Prometheus adds the namespace.
			series := strings.NewReplacer("max(", "", ")", "", `{namespace="echo"}`, "", `namespace="echo",`, "").Replace(query)
			if !strings.Contains(metrics, "\n"+series+" ") || s.all[r.Spec.Target.Name] == nil {
				t.Errorf("%s scales on %s, and one of them does not exist", r.Spec.Target.Name, query)
			}
		}
	}
	if slices.Sort(scaled); !slices.Equal(scaled, []string{"agent-worker", "archive-worker", "ingest", "topic-worker"}) {
		t.Errorf("KEDA scales %v", scaled)
	}
}

func TestPrometheusSelectsTheMonitorAndTheRules(t *testing.T) {
	for _, folder := range []string{"..", "../prometheus"} {
		var selected []string
		for _, r := range kustomize(t, folder) {
			if r.Metadata.Labels["release"] == "kube-prometheus-stack" {
				selected = append(selected, r.Kind)
			}
		}
		if slices.Sort(selected); !slices.Equal(selected, []string{"PodMonitor", "PrometheusRule"}) {
			t.Errorf("%s: the release's label is on %v", folder, selected)
		}
	}
}

func TestTheMonitorScrapesWhatKEDAReads(t *testing.T) {
	byKind := map[string][]resource{}
	for _, r := range kustomize(t, "..") {
		byKind[r.Kind] = append(byKind[r.Kind], r)
	}
	monitor := byKind["PodMonitor"][0]
	for _, program := range byKind["Deployment"] {
		for name, value := range monitor.Spec.Selector.Labels {
			if program.Spec.Template.Metadata.Labels[name] != value {
				t.Errorf("the monitor wants %s=%s, which the pods of %s lack", name, value, program.Metadata.Name)
			}
		}
	}
	namespace := fmt.Sprintf("namespace=%q", monitor.Metadata.Namespace)
	for _, scaler := range byKind["ScaledObject"] {
		if query := scaler.Spec.Triggers[0].Metadata.Query; !strings.Contains(query, namespace) {
			t.Errorf("%s does not read the monitor's %s", query, namespace)
		}
	}
}

func TestAlerts(t *testing.T) {
	_, rules, _ := strings.Cut(string(must(os.ReadFile("../prometheus/alerts.yaml"))(t)), "\nspec:\n")
	var source []byte
	for _, path := range []string{"metrics.go", "proxy.go"} {
		source = append(source, must(os.ReadFile("../../internal/telemetry/"+path))(t)...)
	}
	for _, name := range regexp.MustCompile(`echo_\w+`).FindAllString(rules, -1) {
		if !bytes.Contains(source, []byte(`"`+strings.TrimSuffix(name, "_bucket")+`"`)) {
			t.Errorf("an alert reads %s, which Echo does not have", name)
		}
	}
	cmd := exec.Command(testenv.Program(t, "promtool"), "test", "rules", "alerts_test.yaml")
	cmd.Dir = t.TempDir()
	check(t, os.CopyFS(cmd.Dir, os.DirFS("testdata")))
	check(t, os.WriteFile(filepath.Join(cmd.Dir, "rules.yaml"), []byte(rules), 0o600))
	output(t, cmd)
}
