export { type Database as Guest, withDatabase as asGuest } from './database';
