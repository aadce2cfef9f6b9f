// Talking to the server. api.py lists its requests.

import { isShown } from "./shown.js";

const MS_UNTIL_SLOW = 4000;

/** A request that was not carried out. Its `status` is 0 if the server did not answer. */
class RequestError extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

async function request(name, query, options = {}) {
  let response;
  try {
    response = await fetch(`/api/${name}?${new URLSearchParams(query)}`, options);
  } catch {
    throw new RequestError("The server does not answer. Start it again, and reload this page.", 0);
  }
  const answer = await response.json();
  if (!response.ok) throw new RequestError(answer.error, response.status);
  return answer;
}

/** Return the query that names a game as the page shows it. */
function queryOf(game) {
  return { ...game.address, version: game.version };
}

/** Return the link to the page of a game's address. */
export function urlOf({ task, deal, watch }) {
  return `?${new URLSearchParams(watch ? { task, deal, watch } : { task, deal })}`;
}

/** Return the game at an address. */
export function fetchGame(address) {
  return request("game", address);
}

/** Change a game, and return it as it then is. */
export function sendCommand(name, game, body = {}) {
  const headers = { "Content-Type": "application/json" };
  return request(name, queryOf(game), { method: "POST", headers, body: JSON.stringify(body) });
}

/**
 * Slow questions, which are asked one at a time. A browser has few connections, and a move must
 * always find a free one.
 */
export class QuestionQueue {
  #last = Promise.resolve();

  /**
   * Ask about a game. `onSlow()` is called if the answer is long in coming. None of the functions
   * is called once that game has left the table.
   */
  ask(name, game, { query = {}, onAnswer, onError, onSlow = () => {} }) {
    const timer = setTimeout(() => isShown(game) && onSlow(), MS_UNTIL_SLOW);
    this.#last = this.#last.then(async () => {
      if (!isShown(game)) return;
      try {
        const answer = await request(name, { ...queryOf(game), ...query });
        if (isShown(game)) onAnswer(answer);
      } catch (error) {
        if (isShown(game)) onError(error);
      } finally {
        clearTimeout(timer);
      }
    });
  }
}
