// One JSON exchange. Not `fetch`: DSH may route that through a proxy, and with it our token.
import http from 'node:http'
import https from 'node:https'
import {text} from 'node:stream/consumers'

const PATIENCE_MS = 3000
const BYTES_PER_MS = 1000 // the first sync of a long history is given more time
const TICK_MS = 250

/** The server understood, and said no. */
export class Refused extends Error {
  constructor(status, {code, detail}) {
    super(`${status}: ${detail}`)
    Object.assign(this, {status, code, detail})
  }
}

export class Stalled extends Error {}

export async function exchange(method, url, {token, body, patience = PATIENCE_MS} = {}) {
  const data = body === undefined ? '' : JSON.stringify(body)
  const headers = {'Content-Type': 'application/json', 'Content-Length': Buffer.byteLength(data)}
  if (token) headers.Authorization = `Bearer ${token}`
  const request = (url.startsWith('https:') ? https : http).request(url, {method, headers, agent: false})
  let timer
  try {
    return await new Promise((resolve, reject) => {
      timer = afterAwake(patience + data.length / BYTES_PER_MS, () =>
        reject(new Stalled('the server does not answer in time')))
      request.on('response', response => read(response).then(resolve, reject))
      request.on('error', reject).end(data)
    })
  } finally {
    clearInterval(timer)
    request.destroy()
  }
}

/** Counts ticks, so that the time which a laptop spends asleep is not held against the server. */
function afterAwake(ms, act) {
  return setInterval(() => (ms -= TICK_MS) <= 0 && act(), TICK_MS)
}

async function read(response) {
  const content = await text(response)
  let answer
  try {
    answer = JSON.parse(content || 'null')
  } catch {
    throw new Error(`the server answered ${response.statusCode}, and not in JSON`)
  }
  if (response.statusCode < 300) return answer
  if (answer?.detail) throw new Refused(response.statusCode, answer)
  throw new Error(`the server answered ${response.statusCode}`)
}
