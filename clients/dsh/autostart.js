// Starting the local server. Its own lock keeps it to one, however many DSH processes try.
import {spawn} from 'node:child_process'
import {closeSync, existsSync, mkdirSync, openSync} from 'node:fs'
import {join} from 'node:path'
import {setTimeout as sleep} from 'node:timers/promises'

const PATIENCE_MS = 15_000
const POLL_MS = 100

export async function launch(command, server) {
  mkdirSync(server.home, {recursive: true, mode: 0o700})
  const log = join(server.home, 'server.log')
  // The last port keeps bookmarks working; any free one will do if that is taken.
  const usual = server.address ? ['--port', new URL(server.address).port] : []
  for (const port of [usual, ['--port', '0']]) {
    const child = detach([...command, 'serve', '--no-browser', ...port], server.home, log)
    if (await comesUp(child, server)) return
  }
  throw new Error(`see ${log}`)
}

/** A venv's python.exe starts a child, which gets a console window whatever we ask for. */
export function windowless(program) {
  const twin = program.replace(/python\.exe$/i, 'pythonw.exe')
  return existsSync(twin) ? twin : program
}

function detach([program, ...options], home, log) {
  const errors = openSync(log, 'a', 0o600)
  const child = spawn(windowless(program), options, {
    cwd: home, // `python -m` would import from the agent's project
    env: {...process.env, CONTEXTUI_HOME: home},
    stdio: ['ignore', 'ignore', errors], // its output holds the token
    detached: true,
    windowsHide: true,
  })
  closeSync(errors)
  child.unref()
  return child
}

async function comesUp(child, server) {
  let failure
  child.on('error', error => (failure = error))
  const deadline = Date.now() + PATIENCE_MS
  while (Date.now() < deadline) {
    await sleep(POLL_MS)
    if (failure) throw failure
    if (await server.answers()) return true
    if (child.exitCode) return false
  }
  throw new Error(`it did not answer within ${PATIENCE_MS / 1000} s`)
}
