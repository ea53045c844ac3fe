// Which agents have a model.
import { read } from "./api.js";

let workers;

/** Has the next question ask the gateway again. */
export const forgetStatus = () => (workers = undefined);

/** False only if an agent-worker says so: a request for a reply waits for one that is down. Without a name, any agent will do. */
export async function hasModel(agent) {
  workers ??= read("status").then((status) => status.workers.filter((worker) => worker.role === "agent-worker"));
  const running = await workers.catch((error) => {
    forgetStatus();
    throw error;
  });
  return !running.length || running.some(({ agents = [] }) => (agent ? agents.includes(agent) : agents.length > 0));
}
