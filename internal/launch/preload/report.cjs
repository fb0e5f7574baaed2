// Reports go to hoptrace as lines of JSON on a named pipe. Each write is done at
// once or not at all, so a report outlives a crash and never holds the job up.
'use strict';

// Taken now, before a job's tests can put mocks in their place.
const { constants, openSync, writeSync } = require('fs');
const { threadId } = require('worker_threads');
const settings = require('./settings.cjs');

/**
 * @typedef {object} Report
 * @property {'started' | 'ended' | 'unread' | 'untraced' | 'connected' | 'unplaced' | 'socks_login' | 'fetching' | 'unrouted' | 'forwarder' | 'forwarder_closed' | 'forwarded' | 'opened' | 'test_began' | 'test_called' | 'test_timed_out' | 'test_ended'} type 'unread' is a driver's message that was not understood
 * @property {string} [call] names a call, or a try of a test, among those of all processes
 * @property {number} [parent] the process that started the driver, whose test the call may be
 * @property {string} [target] the CDP target of the call's page
 * @property {string} [session] in place of a target, for a request that the driver sends by itself
 * @property {number} [at] milliseconds since 1970
 * @property {string} [name] the call as the job wrote it, or a kind of browser
 * @property {string} [method] the call in its driver's protocol
 * @property {string} [selector]
 * @property {string} [location] the file and line of the call
 * @property {string} [testLocation] the test's own line, where a helper may have made the call
 * @property {string} [outcome] a test's
 * @property {string} [error] an error's class, never its text
 * @property {string} [host]
 * @property {object} [forwarded] what is known of a forwarder, or of its provider's answer
 */

/** @type {number | undefined} */
let pipe;
let lost = 0;
let lastCall = 0;

/** Names a call among those of all processes. */
function newCallId() {
  return `${process.pid}.${threadId}.${++lastCall}`;
}

/**
 * Returns whether it was written. It never throws.
 *
 * @param {Report} report
 */
function send(report) {
  try {
    let line = lineOf(report);
    if (isTooLong(line)) {
      // Left out whole, as a cut could hide a secret from the redactor.
      line = lineOf({ ...report, forwarded: undefined, name: undefined, selector: undefined, location: undefined, testLocation: undefined });
    }
    pipe ??= openSync(settings.reports, constants.O_WRONLY | constants.O_NONBLOCK);
    writeSync(pipe, line);
    lost = 0;
  } catch {
    lost++; // the pipe is full, or hoptrace is gone
  }
  return lost === 0;
}

/** @param {Report} report */
function lineOf(report) {
  return JSON.stringify({ ...report, lost }) + '\n';
}

/** @param {string} line */
function isTooLong(line) {
  return Buffer.byteLength(line) > settings.maxReportBytes;
}

/** @param {Report} report */
function fits(report) {
  return !isTooLong(lineOf(report));
}

module.exports = { fits, newCallId, send };
