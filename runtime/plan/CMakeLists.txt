ingot_schema(ingot_plan_schema plan.fbs)
