// Calls to the API with this session.

export const csrfHeader = () => ({ "X-CSRF-Token": document.querySelector("meta[name=csrf-token]").content });

// The server's templates hold every sentence, so that there is one catalogue.
export const say = (name) => document.getElementById("sentences").dataset[name];

// Status 0 means that no answer came, so the call may or may not have taken effect.
export class Failure extends Error {
  constructor(status, message, field) {
    super(message);
    Object.assign(this, { status, field });
  }
}

export async function send(method, url, body, headers = {}) {
  let response, answer;
  try {
    response = await fetch(url, {
      method,
      body,
      headers: { "Content-Type": "application/json", ...csrfHeader(), ...headers },
      signal: AbortSignal.timeout(30_000),
    });
    answer = response.status === 204 ? {} : await response.json();
  } catch {
    throw new Failure(0, say("noAnswer"));
  }
  if (!response.ok) throw new Failure(response.status, answer.error?.message ?? say("noAnswer"), answer.error?.field);
  return answer;
}

export const call = (method, path, body, headers) => send(method, `/api/v1${path}`, body, headers);
