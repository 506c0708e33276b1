"""Schedules and subscriptions, with their last and next firing."""

from agent_reach.doors.console.visit import Routes

ROUTES: Routes = {}
